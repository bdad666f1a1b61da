"""`python -m whichtool`."""

from whichtool.cli import main

raise SystemExit(main())
