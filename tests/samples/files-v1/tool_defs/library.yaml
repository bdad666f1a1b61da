version: 1
tools:
  - name: find_books
    description: Search the catalogue by author. Not for loans.
    parameters:
      type: object
      properties:
        author: {type: string, description: The author's surname.}
        medium: {type: string, enum: [print, audio], default: print}
      required: [author]
  - name: renew_loan
    description: Extend one loan until a given day.
    parameters:
      type: object
      properties:
        barcode: {type: string}
        until: {type: string, format: date}
      required: [barcode, until]
rewrites:
  terse:
    find_books:
      description: Books.
      parameters: {author: {description: null}}
