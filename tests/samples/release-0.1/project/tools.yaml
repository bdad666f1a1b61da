version: 1
tools:
  - name: find_books
    description: Search the catalogue by author. Not for loans.
    parameters:
      type: object
      properties:
        author: {type: string, description: The author's surname.}
        medium: {type: string, enum: [print, audio]}
      required: [author]
    metadata: {owner: catalogue}
  - name: loans.renew
    description: Extend one loan.
    parameters:
      type: object
      properties:
        days: {type: integer}
      required: [days]
rewrites:
  terse:
    find_books: {description: Books.}
