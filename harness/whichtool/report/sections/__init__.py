"""The data of the report's sections. `SECTIONS` in `report/html.py` says how to add one."""
