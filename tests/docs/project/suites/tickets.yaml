tools: ../logs/new-tools.yaml
cases:
  - {id: first-class, question: "First class from York?", expect: find_trains}
  - {id: thanks, question: Thanks., expect: []}
