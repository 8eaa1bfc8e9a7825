apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: schedulingclasses.ballast.dev
  annotations:
    helm.sh/resource-policy: keep
spec:
  group: ballast.dev
  scope: Cluster
  names:
    kind: SchedulingClass
    listKind: SchedulingClassList
    plural: schedulingclasses
    singular: schedulingclass
    shortNames: [sclass]
    categories: [ballast, ballast-revision-1]
  versions:
  - name: v1alpha1
    served: true
    storage: true
    additionalPrinterColumns:
    - {name: Topology, type: string, jsonPath: .spec.quorum.topologyKeys}
    - {name: Enforcement, type: string, jsonPath: .spec.quorum.enforcement}
    - {name: Switchover, type: boolean, jsonPath: .spec.primary.switchoverPolicy.enabled}
    - {name: Spread-By, type: string, jsonPath: .spec.primary.spreadBy, priority: 1}
    - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
    schema:
      openAPIV3Schema:
        description: Where the members of clustered applications may run, where their primary should, and how their quorum is kept.
        type: object
        properties:
          apiVersion: {type: string}
          kind: {type: string}
          metadata: {type: object}
          spec:
            description: Every field is optional.
            type: object
            properties:
              nodeSelector:
                description: Added to each member's nodeSelector. The class wins a clash.
                type: object
                additionalProperties: {type: string, maxLength: 63}
              nodeAffinity:
                description: Added to each member's node affinity. Both the pod's and the class's required terms must hold.
                type: object
                properties: &nodeAffinity
                  requiredDuringSchedulingIgnoredDuringExecution:
                    description: Nodes that qualify.
                    type: object
                    required: [nodeSelectorTerms]
                    properties:
                      nodeSelectorTerms:
                        description: A node qualifies if it meets any one term.
                        type: array
                        minItems: 1
                        maxItems: 32
                        items: &nodeTerm
                          type: object
                          properties:
                            matchExpressions:
                              description: Requirements on the node's labels, which must all hold.
                              type: array
                              maxItems: 32
                              items: &nodeRequirement
                                type: object
                                required: [key, operator]
                                properties:
                                  key: &labelKey
                                    type: string
                                    maxLength: 317
                                    pattern: '^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'
                                  operator: {type: string, enum: [In, NotIn, Exists, DoesNotExist, Gt, Lt]}
                                  values: {type: array, maxItems: 1024, items: {type: string, maxLength: 253}}
                                x-kubernetes-validations:
                                - rule: (self.operator == 'Exists' || self.operator == 'DoesNotExist') != (has(self.values) && size(self.values) > 0)
                                  message: Exists and DoesNotExist take no values; the other operators need them
                                - rule: (self.operator != 'Gt' && self.operator != 'Lt') || (has(self.values) && size(self.values) == 1 && self.values[0].matches('^-?[0-9]{1,18}$'))
                                  message: Gt and Lt take one whole number
                            matchFields:
                              description: Requirements on metadata.name, which must all hold.
                              type: array
                              maxItems: 32
                              items: *nodeRequirement
                  preferredDuringSchedulingIgnoredDuringExecution:
                    description: Nodes rank by the sum of the weights of the preferences that they meet.
                    type: array
                    maxItems: 32
                    items:
                      type: object
                      required: [weight, preference]
                      properties:
                        weight: &weight {type: integer, format: int32, minimum: 1, maximum: 100}
                        preference: *nodeTerm
              podAffinity:
                description: Added to each member's pod affinity. A term without a labelSelector selects the member's own group.
                type: object
                properties: &podAffinity
                  requiredDuringSchedulingIgnoredDuringExecution:
                    description: Terms that must all hold.
                    type: array
                    maxItems: 32
                    items: &podTerm
                      type: object
                      required: [topologyKey]
                      properties:
                        topologyKey: *labelKey
                        labelSelector: &labelSelector
                          type: object
                          x-kubernetes-map-type: atomic
                          properties:
                            matchLabels:
                              description: Labels that must all be present with these values.
                              type: object
                              maxProperties: 64
                              additionalProperties: &labelValue
                                type: string
                                maxLength: 63
                                pattern: '^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$'
                            matchExpressions:
                              description: Requirements that must all hold.
                              type: array
                              maxItems: 32
                              items:
                                type: object
                                required: [key, operator]
                                properties:
                                  key: *labelKey
                                  operator: {type: string, enum: [In, NotIn, Exists, DoesNotExist]}
                                  values: {type: array, maxItems: 256, items: *labelValue}
                                x-kubernetes-validations:
                                - rule: (self.operator == 'In' || self.operator == 'NotIn') == (has(self.values) && size(self.values) > 0)
                                  message: In and NotIn need values; Exists and DoesNotExist take none
                        namespaceSelector: *labelSelector
                        namespaces: {type: array, items: {type: string}}
                        matchLabelKeys: &labelKeys {type: array, items: *labelKey}
                        mismatchLabelKeys: *labelKeys
                  preferredDuringSchedulingIgnoredDuringExecution:
                    description: Terms that should hold, by weight.
                    type: array
                    maxItems: 32
                    items:
                      type: object
                      required: [weight, podAffinityTerm]
                      properties:
                        weight: *weight
                        podAffinityTerm: *podTerm
              podAntiAffinity:
                description: Added to each member's pod anti-affinity. A term without a labelSelector selects the member's own group.
                type: object
                properties: *podAffinity
              topologySpreadConstraints:
                description: Added to each member's spread constraints. One without a labelSelector selects the member's own group.
                type: array
                maxItems: 32
                items:
                  type: object
                  required: [maxSkew, topologyKey, whenUnsatisfiable]
                  properties:
                    maxSkew: {type: integer, format: int32, minimum: 1}
                    topologyKey: *labelKey
                    whenUnsatisfiable: {type: string, enum: [DoNotSchedule, ScheduleAnyway]}
                    labelSelector: *labelSelector
                    matchLabelKeys: *labelKeys
                    minDomains: {type: integer, format: int32, minimum: 1}
                    nodeAffinityPolicy: {type: string, enum: [Honor, Ignore]}
                    nodeTaintsPolicy: {type: string, enum: [Honor, Ignore]}
                  x-kubernetes-validations:
                  - rule: '!has(self.minDomains) || self.whenUnsatisfiable == "DoNotSchedule"'
                    message: minDomains needs whenUnsatisfiable DoNotSchedule
              primary:
                description: Where each group's primary should run. It is a preference and never keeps a pod from being placed.
                type: object
                properties:
                  nodeAffinity:
                    description: The nodes that the primary should be on.
                    type: object
                    properties: *nodeAffinity
                  spreadBy:
                    description: A node label over whose values the primaries of this class's groups are evened out. Off by default.
                    type: string
                    maxLength: 317
                    pattern: '^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'
                  switchoverPolicy:
                    description: When Ballast asks the operator to move a misplaced primary.
                    type: object
                    properties:
                      enabled:
                        description: With false, the default, Ballast only reports what it would do.
                        type: boolean
                      minObservationWindow:
                        description: How long a primary keeps its role before it may be moved. Default 60s.
                        type: string
                        maxLength: 32
                        x-kubernetes-validations: &duration
                        - rule: self.matches('^(0|([0-9]+([.][0-9]+)?(ms|s|m|h))+)$')
                          message: must be a duration with its unit, such as 90s, 5m or 1h30m
                      cooldown:
                        description: The least time between two switchovers of one group. Default 5m.
                        type: string
                        maxLength: 32
                        x-kubernetes-validations: *duration
                      beforeDrain:
                        description: >-
                          Moves the primary away before a drain or a rollout removes it. A switchover through an
                          operator's object also needs enabled. Default true.
                        type: boolean
                      required:
                        description: Makes the removal of the primary wait for its switchover, however long. Default false.
                        type: boolean
                      timeout:
                        description: How long a switchover may take, and how long an eviction waits for one. Default 2m.
                        type: string
                        maxLength: 32
                        x-kubernetes-validations:
                        - rule: self.matches('^([0-9]+([.][0-9]+)?(ms|s|m|h))+$') && duration(self) >= duration('1s')
                          message: must be a duration of 1s or more with its unit, such as 90s or 5m
                      maxLagBytes:
                        description: The most log that a standby may have left to replay and still be promoted. Default 16Mi.
                        x-kubernetes-int-or-string: true
                        x-kubernetes-validations:
                        - rule: "type(self) == string ? self.matches('^[0-9]{1,15}([KMGT]i|[kMGT])?$') : self >= 0"
                          message: must be a number of bytes, such as 0, 500k or 16Mi
                      maxLagTime:
                        description: The most time that a standby may be behind and still be promoted. Default 10s.
                        type: string
                        maxLength: 32
                        x-kubernetes-validations: *duration
              repair:
                description: Moves a member that is over its domain's cap, outside this class, or needed where the primary should be.
                type: object
                properties:
                  enabled:
                    description: Lets Ballast evict such a member. With false, the default, it only reports what it would do.
                    type: boolean
                  minObservationWindow:
                    description: How long a better node must have been there before each move. Default 10m.
                    type: string
                    maxLength: 32
                    x-kubernetes-validations: *duration
              rollout:
                description: Replaces the outdated pods of OnDelete StatefulSets, with the primary last.
                type: object
                properties:
                  enabled:
                    description: Lets Ballast evict those pods. With false, the default, it only reports what it would do.
                    type: boolean
              minHealthy:
                description: >-
                  How many voters must stay healthy, as Majority or a number, in the groups that do not set it themselves.
                  It never lowers what a profile knows that its application needs.
                x-kubernetes-int-or-string: true
                x-kubernetes-validations:
                - rule: "type(self) == string ? self == 'Majority' : self >= 1"
                  message: must be Majority, or a number of 1 or more without quotes
              quorum:
                description: How the quorum of this class's groups is kept. A group's own block overrides it field by field.
                type: object
                properties:
                  topologyKeys:
                    description: >-
                      Node labels whose values are failure domains. For each, no domain holds more voters than the group can
                      lose. Default: kubernetes.io/hostname alone.
                    type: array
                    minItems: 1
                    maxItems: 8
                    x-kubernetes-list-type: set
                    items: *labelKey
                  maxUnavailable:
                    description: The most voters that may be unavailable after a disruption. It only tightens what quorum allows.
                    type: integer
                    format: int32
                    minimum: 0
                  maxPerDomain:
                    description: The most voters in one failure domain. It only tightens what quorum allows.
                    type: integer
                    format: int32
                    minimum: 1
                  allowFragileDrain:
                    description: >-
                      Releases one member at a time, while all the others are healthy, although the application cannot spare it.
                      Default: false, but true for a group of one, and for a group found by its namespace's label alone whose
                      majority Ballast only assumes.
                    type: boolean
                  nativeAntiAffinity:
                    description: >-
                      Also gives new pods a required anti-affinity, or a spread constraint where a domain may hold several
                      voters, since autoscalers see only those. It stays on a pod for life. Default: on where Karpenter or
                      cluster-autoscaler manages the nodes.
                    type: boolean
                  oneDomainAtATime:
                    description: >-
                      A node label, such as topology.kubernetes.io/zone. The voters that are unavailable must all share one
                      value of it. It says where a sharded store keeps its copies, so it replaces "one member at a time".
                      Default: off, which an empty value also means.
                    type: string
                    maxLength: 317
                    pattern: '^(([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$'
                  shardBy:
                    description: >-
                      A pod label, such as apps.kubernetes.io/pod-index. Pods with one value are the copies of one shard, and
                      each shard may lose one copy at a time. It replaces "one member at a time", and a majority that Ballast
                      only assumes. Default: off, which an empty value also means.
                    type: string
                    maxLength: 317
                    pattern: '^(([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$'
                  whenUnsatisfiable:
                    description: >-
                      What happens when there are too few domains for the cap. DoNotSchedule leaves the member Pending.
                      ScheduleAnyway fills the domains evenly. Default: DoNotSchedule, but ScheduleAnyway for a group found
                      by its namespace's label alone that has three domains or more and still cannot fit.
                    type: string
                    enum: [DoNotSchedule, ScheduleAnyway]
                  deletes:
                    description: >-
                      What happens to the delete of a pod or a claim, a restart, a rollout's step or a scale-down that the group
                      cannot spare. Refuse is the default. Warn allows it with a warning, an event and a metric. Allow does
                      not look.
                    type: string
                    enum: [Allow, Warn, Refuse]
                  settleTime:
                    description: >-
                      How long a member must have been healthy before it counts towards releasing another. Default: its
                      StatefulSet's minReadySeconds.
                    type: string
                    maxLength: 32
                    x-kubernetes-validations:
                    - rule: self.matches('^(0|([0-9]+([.][0-9]+)?(ms|s|m|h))+)$') && duration(self) <= duration('24h')
                      message: must be a duration of at most 24h with its unit, such as 30s or 5m
                  signalAutoscalers:
                    description: >-
                      Gives a member the keep-off annotations of cluster-autoscaler and Karpenter while it may not go, or
                      has no other node to go to. Default: false.
                    type: boolean
                  enforcement:
                    description: Enforce (the default) refuses. Warn allows everything and reports what would be refused.
                    type: string
                    enum: [Enforce, Warn]
