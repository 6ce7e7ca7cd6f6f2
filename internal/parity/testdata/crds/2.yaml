step: 2
