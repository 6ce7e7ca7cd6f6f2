- id: alchemy-vet
  name: alchemy vet
  description: Check each Alchemy stack that a changed or deleted file belongs to.
  language: golang
  entry: alchemy vet --staged
  # pre-commit passes no deleted file, and would skip a commit that only deletes.
  always_run: true
  # One run gets all the files, so that each stack is checked once.
  require_serial: true
