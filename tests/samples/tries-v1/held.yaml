version: 1
held_out_id: 5d1c0a7e93b2
cases:
  - {question: Are you there?, expect: ping}
