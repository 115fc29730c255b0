name: indicant
include: [deploy/compose.yaml]
