format_version: 1
predicates:
  OnTop: {parent: Touching, converse: Under}
  Under: {}
  Touching: {}
  Open: {opposite: Closed}
  Closed: {}
