version: 1
tools: ../tool_defs/library.yaml
system: Today is 2027-05-10.
cases:
  - id: audio
    question: Do you have anything by Woolf that I can listen to?
    tags: [enum]
    expect:
      - tool: find_books
        args: {author: {$text: woolf}, medium: audio}
  - question: Let me keep 004417 until the 20th.
    expect: {tool: renew_loan, args: {barcode: 004417, until: 2027-05-20}}
  - question: What has Achebe written?
    expect: find_books
  - question: Lovely, goodbye.
    expect: []
  - question: I'm after a good novel.
    expect_any: [[], [find_books]]
