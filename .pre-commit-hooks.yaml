- id: alchemy-vet
  name: alchemy vet
  description: Check each Alchemy stack that a changed file belongs to.
  language: golang
  entry: alchemy vet
  # One run gets all the files, so that each stack is checked once.
  require_serial: true
