version: 1
tools: ../tool_defs/library.yaml
system: Today is 2027-05-10.
cases:
  - history:
      - user: What do you have by Woolf?
      - assistant: Let me look.
        calls: [{tool: find_books, args: {author: Woolf}}]
      - tool: [{title: Orlando, barcode: "004417", status: on loan to you}]
      - assistant: Only Orlando, and you have it.
    question: Then let me keep it until the 20th.
    expect: {tool: renew_loan, args: {barcode: 004417, until: 2027-05-20}}
  - question: Renew my Woolf until June 1st.
    allow:
      find_books: [{title: Orlando, barcode: "004417", status: on loan to you}]
    expect: {tool: renew_loan, args: {barcode: 004417, until: 2027-06-01}}
  - question: Don't change anything, just tell me whether you stock Achebe.
    forbid: [renew_loan]
    expect: find_books
