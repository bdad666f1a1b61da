tools:
  - {name: book_room, description: Reserve a study room.}
  - {name: pay_fine, description: Pay a fine.}
