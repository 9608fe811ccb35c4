format_version: 1
groups:
  ripeness: [fresh, rotten]
synonyms: {spoilt: rotten}
