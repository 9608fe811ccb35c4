format_version: 1
alpha: 0.7
groups: groups.yaml
rename: {mug: cup}
prompts: {state: "a {} thing"}
