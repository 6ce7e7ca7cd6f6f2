step: 1
later: {enabled: false}
