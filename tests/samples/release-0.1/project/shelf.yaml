tools: tools.yaml
cases:
  - {id: achebe, question: 'Anything by Achebe?', expect: {tool: find_books, args: {author: Achebe}}}
  - {id: borges, question: 'Anything by Borges?', expect: {tool: find_books, args: {author: Borges}}}
  - {id: calvino, question: 'Anything by Calvino?', expect: {tool: find_books, args: {author: Calvino}}}
  - {id: dickens, question: 'Anything by Dickens?', expect: {tool: find_books, args: {author: Dickens}}}
  - {id: eliot, question: 'Anything by Eliot?', expect: {tool: find_books, args: {author: Eliot}}}
  - {id: ferrante, question: 'Anything by Ferrante?', expect: {tool: find_books, args: {author: Ferrante}}}
  - {id: gogol, question: 'Anything by Gogol?', expect: {tool: find_books, args: {author: Gogol}}}
  - {id: hurston, question: 'Anything by Hurston?', expect: {tool: find_books, args: {author: Hurston}}}
  - {id: ishiguro, question: 'Anything by Ishiguro?', expect: {tool: find_books, args: {author: Ishiguro}}}
  - {id: joyce, question: 'Anything by Joyce?', expect: {tool: find_books, args: {author: Joyce}}}
  - {id: kafka, question: 'Anything by Kafka?', expect: {tool: find_books, args: {author: Kafka}}}
  - {id: lessing, question: 'Anything by Lessing?', expect: {tool: find_books, args: {author: Lessing}}}
  - {id: morrison, question: 'Anything by Morrison?', expect: {tool: find_books, args: {author: Morrison}}}
  - {id: nabokov, question: 'Anything by Nabokov?', expect: {tool: find_books, args: {author: Nabokov}}}
