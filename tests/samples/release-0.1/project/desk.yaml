version: 1
description: A library's front desk.
labelled_by: a model
tools: tools.yaml
system: You work at a library.
cases:
  - id: search
    question: Anything by Brontë on audio?
    tags: [books]
    expect: {tool: find_books, args: {author: {$text: brontë}, medium: audio}}
  - id: own-system
    system: You only chat.
    question: Goodbye.
    expect: []
  - id: own-tools
    tools: [{name: opening_hours, description: When the library is open.}]
    question: When do you open?
    expect: opening_hours
  - id: history
    history:
      - user: What do you have by Woolf?
      - calls: [{tool: find_books, args: {author: Woolf}}]
      - tool: [{title: Orlando}]
      - assistant: Only Orlando, and you have it.
    question: Then give me a week more.
    expect: {tool: loans.renew, args: {days: 7}}
  - id: first-step
    question: Renew my Woolf for three days.
    allow: {find_books: [{title: Orlando}]}
    expect: {tool: loans.renew, args: {days: 3}}
  - id: repaired
    question: Renew it for ten days.
    expect: {tool: loans.renew, args: {days: 10}}
  - id: forbidden
    question: Change nothing. Do you stock Achebe?
    forbid: [loans.renew]
    expect: find_books
