format_version: 1
unlisted: false
steps:
  - {facts: {Open(drawer): true}, seconds: 2}
  - {camera: false}
