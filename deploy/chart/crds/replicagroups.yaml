apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: replicagroups.ballast.dev
  annotations:
    helm.sh/resource-policy: keep
spec:
  group: ballast.dev
  scope: Namespaced
  names:
    kind: ReplicaGroup
    listKind: ReplicaGroupList
    plural: replicagroups
    singular: replicagroup
    shortNames: [rg]
    categories: [ballast, ballast-revision-1]
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - {name: Quorate, type: string, jsonPath: '.status.conditions[?(@.type=="Quorate")].status'}
    - {name: Healthy, type: integer, jsonPath: .status.healthyVoters}
    - {name: Voters, type: integer, jsonPath: .status.voters}
    - {name: May-Go, type: integer, jsonPath: .status.disruptionsAllowed}
    - {name: Primary, type: string, jsonPath: .status.primary}
    - {name: Placed, type: string, jsonPath: '.status.conditions[?(@.type=="PrimaryPlaced")].reason'}
    - {name: Class, type: string, jsonPath: .spec.className}
    - {name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status'}
    - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
    - {name: Profile, type: string, jsonPath: .spec.profile, priority: 1}
    - {name: Layout, type: string, jsonPath: '.status.conditions[?(@.type=="MembersPlaced")].reason', priority: 1}
    - {name: Rollout, type: string, jsonPath: '.status.conditions[?(@.type=="RolledOut")].reason', priority: 1}
    - {name: Last-Switchover, type: date, jsonPath: .status.switchover.lastSwitchover, priority: 1}
    - {name: Message, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].message', priority: 1}
    schema:
      openAPIV3Schema:
        description: One clustered application, whose quorum Ballast keeps and whose primary it places.
        type: object
        required: [spec]
        properties:
          apiVersion: {type: string}
          kind: {type: string}
          metadata: {type: object}
          spec:
            description: Which pods are the members, and how many of them must be healthy.
            type: object
            x-kubernetes-validations:
            - rule: "self.profile in ['cnpg', 'mariadb', 'percona-mongodb'] || (has(self.selector) && !has(self.targetName))"
              message: profiles other than cnpg, mariadb and percona-mongodb take a selector and no targetName
            - rule: "!(self.profile in ['cnpg', 'mariadb', 'percona-mongodb']) || (has(self.targetName) && !has(self.selector))"
              message: the cnpg, mariadb and percona-mongodb profiles take a targetName and no selector
            - rule: "!has(self.selector) || (has(self.selector.matchLabels) && size(self.selector.matchLabels) > 0) || (has(self.selector.matchExpressions) && size(self.selector.matchExpressions) > 0)"
              message: an empty selector would make every pod of the namespace a member
            - rule: "!has(self.primarySelector) || !(self.profile in ['etcd', 'patroni', 'cnpg', 'mariadb', 'percona-mongodb'])"
              message: primarySelector is for the generic profile, and those that may go by readiness; this one finds the primary itself
            - rule: "!has(self.replicaSet) || self.profile == 'percona-mongodb'"
              message: replicaSet is for the percona-mongodb profile
            - rule: "!has(self.minHealthy) || !has(self.replicas) || type(self.minHealthy) == string || self.replicas == 0 || self.minHealthy <= self.replicas"
              message: minHealthy cannot be larger than replicas
            properties:
              className:
                description: The SchedulingClass whose rules apply.
                type: string
                maxLength: 253
              profile:
                description: >-
                  The kind of application, which tells Ballast how to read its members and move its primary: generic, etcd,
                  patroni, cnpg, mariadb, galera, mysql, percona-mongodb, mongodb, valkey, zookeeper, vault, consul, nats,
                  rabbitmq, opensearch, minio, or the name of an ApplicationProfile.
                type: string
                maxLength: 253
                pattern: '^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$'
                default: generic
              selector:
                description: The member pods, in this namespace. For every profile that takes no targetName.
                type: object
                x-kubernetes-map-type: atomic
                properties: &selector
                  matchLabels:
                    description: Labels that must all be present with these values.
                    type: object
                    maxProperties: 64
                    additionalProperties: &labelValue
                      type: string
                      maxLength: 63
                      pattern: '^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$'
                    x-kubernetes-validations:
                    - rule: self.all(key, key.matches('^([a-z0-9.-]+/)?[A-Za-z0-9_.-]+$'))
                      message: every key must be a label key, such as app or example.com/role
                  matchExpressions:
                    description: Requirements that must all hold.
                    type: array
                    maxItems: 32
                    items:
                      type: object
                      required: [key, operator]
                      properties:
                        key: &labelKey
                          type: string
                          maxLength: 317
                          pattern: '^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'
                        operator: {type: string, enum: [In, NotIn, Exists, DoesNotExist]}
                        values: {type: array, maxItems: 256, items: *labelValue}
                      x-kubernetes-validations:
                      - rule: (self.operator == 'In' || self.operator == 'NotIn') == (has(self.values) && size(self.values) > 0)
                        message: In and NotIn need values; Exists and DoesNotExist take none
              targetName:
                description: The operator's object, in this namespace. For the cnpg, mariadb and percona-mongodb profiles.
                type: string
                maxLength: 253
                pattern: '^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$'
              replicaSet:
                description: For percona-mongodb, the replica set, or cfg for the config servers. Needed where there are several.
                type: string
                maxLength: 63
                pattern: '^[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$'
              replicas:
                description: The desired number of voters. Needed only where no StatefulSet or operator's object gives it.
                type: integer
                format: int32
                minimum: 0
              minHealthy:
                description: How many voters must stay healthy, as Majority or a number. The profile gives the default.
                x-kubernetes-int-or-string: true
                x-kubernetes-validations:
                - rule: "type(self) == string ? self == 'Majority' : self >= 1"
                  message: must be Majority, or a number of 1 or more without quotes
              primarySelector:
                description: The labels that the current primary carries, for as long as the application itself names none.
                type: object
                x-kubernetes-map-type: atomic
                properties: *selector
              probe:
                description: How Ballast reaches a member's own API, at the pod's IP, for the profiles that ask it.
                type: object
                properties:
                  port:
                    description: The profile gives the default.
                    type: integer
                    minimum: 1
                    maximum: 65535
                  scheme:
                    description: The profile gives the default, which becomes HTTPS when the Secret holds a certificate or a CA.
                    type: string
                    enum: [HTTP, HTTPS]
                  secretName:
                    description: A Secret in this namespace with any of ca.crt, tls.crt and tls.key, and a login as username and password or in the profile's own keys. A second name after a comma gives ca.crt alone.
                    type: string
                    maxLength: 253
                  serverName:
                    description: The name to expect in a member's certificate. Without it, only the signature of ca.crt is checked.
                    type: string
                    maxLength: 253
                    pattern: '^[A-Za-z0-9.:-]*$'
              quorum:
                description: Overrides the class's quorum block, field by field.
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
                    description: The most voters that may be unavailable after a disruption. It replaces a sharded store's "one member at a time", and never lowers the quorum.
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
          status:
            description: What Ballast sees. A figure that it cannot know is absent.
            type: object
            properties:
              observedGeneration: {type: integer, format: int64, description: The generation of the spec that this status describes.}
              voters: {type: integer, description: The size of the voting membership.}
              healthyVoters: {type: integer, description: The voters that are healthy now.}
              minHealthy: {type: integer, description: The voters that must stay healthy.}
              noSwitchover: {type: string, description: "Why Ballast cannot move the primary, as far as its members tell."}
              disruptionsAllowed: {type: integer, description: How many healthy voters may be evicted now.}
              maxPerDomain: {type: integer, description: The most voters that one failure domain may hold.}
              primary: {type: string, description: The member that is the primary now.}
              members:
                description: Every member, including those whose pod is away.
                type: array
                items:
                  type: object
                  required: [name]
                  properties:
                    name: {type: string}
                    node: {type: string, description: Where its pod runs.}
                    domains:
                      description: Its failure domain for each topology key, by its node or else by its volumes.
                      type: object
                      additionalProperties: {type: string}
                    voter: {type: boolean, description: Whether it counts towards quorum.}
                    healthy: {type: boolean}
                    problem: {type: string, description: Why it is not healthy.}
                    claims: {type: array, items: {type: string}, description: The claims that it mounts.}
                    veto: {type: string, description: Why its application says that it must not stop now.}
                    shard: {type: string, description: 'The primary of its shard, or its value of quorum.shardBy.'}
                    answers: {type: array, items: {type: string}, description: 'What it was last asked, and what was read in its replies.'}
                    uid: {type: string, description: Its pod's UID.}
                    unknown: {type: boolean, description: 'It does not count as healthy, and is not known to be down either.'}
                    settlesAt: {type: string, format: date-time, description: The end of its settleTime.}
                    ownerKind: {type: string, description: 'What controls its pod, unless a StatefulSet does.'}
              needs:
                description: What must stay. Members may leave only if every need keeps its number.
                type: array
                items:
                  type: object
                  required: [kind, size, needed]
                  properties:
                    kind: {type: string, enum: [Quorum, AssumedQuorum, Successor, Shard, Failover, Objection, Copies, Caution, Limit, Writes, CopySet, OtherShards]}
                    name: {type: string}
                    members: {type: array, items: {type: string}, description: Those that count. Absent for all the voters.}
                    size: {type: integer, description: How many it has when all is well.}
                    needed: {type: integer, description: How many of them must be serving.}
                    message: {type: string, description: Why it is needed.}
              answeredAs: {type: string, description: The profile as which a member has answered. From then on the answers decide.}
              answeredAfter: {type: string, description: "While `kubectl ballast replace` runs, its last request for fresh answers that the members have been asked since."}
              observedAt: {type: string, format: date-time, description: When the members or the needs were last found to have changed.}
              holds:
                description: Approvals whose effect may not be visible yet. They count against the group until it is, or they expire.
                type: array
                items:
                  type: object
                  required: [uid, purpose, expires]
                  properties:
                    uid: {type: string, description: The pod's UID.}
                    pod: {type: string}
                    purpose: {type: string, enum: [Eviction, Preemption, Binding, Delete]}
                    node: {type: string, description: Where a Binding goes.}
                    expires: {type: string, format: date-time}
              switchover:
                description: The timers and the intent by which the primary is moved. They outlast a restart of Ballast.
                type: object
                properties:
                  primary: {type: string, description: The last primary that was seen.}
                  node: {type: string, description: Where it runs.}
                  primarySince: {type: string, format: date-time, description: The start of the observation window.}
                  lastSwitchover: {type: string, format: date-time, description: The start of the cooldown.}
                  failures: {type: integer, description: Attempts that have failed in a row.}
                  reversals: {type: integer, description: Switchovers that were aborted or did not last. Ballast stops at 3.}
                  intent:
                    description: The switchover under way. It is written before the application is asked.
                    type: object
                    required: [from, to, phase, deadline]
                    properties:
                      from: {type: string}
                      to: {type: string}
                      node: {type: string, description: Where the new primary runs.}
                      cause: &cause {type: string, enum: [Affinity, Balance, Drain, Repair, Rollout, OutdatedNode]}
                      phase: {type: string, enum: [Requesting, Requested, Aborting, Stuck]}
                      started: {type: string, format: date-time}
                      deadline: {type: string, format: date-time}
                  lastAttempt:
                    description: How the last switchover ended.
                    type: object
                    properties:
                      from: {type: string}
                      to: {type: string}
                      cause: *cause
                      result: {type: string, enum: [Succeeded, Refused, Overtaken, TimedOut, Aborted, Reverted]}
                      message: {type: string}
                      finished: {type: string, format: date-time}
                  drain:
                    description: A removal of the primary that waits for a switchover.
                    type: object
                    properties:
                      uid: {type: string, description: The pod's UID.}
                      since: {type: string, format: date-time}
                      declined: {type: boolean, description: "No switchover is possible, so quorum alone decides."}
                      obstacle: {type: string, description: What was last in the way of the switchover.}
              operations:
                description: Repairs and rollouts. They outlast a restart of Ballast, and never overlap with a switchover.
                type: object
                properties:
                  current:
                    description: The move or step under way. It is written before the evictions.
                    type: object
                    required: [kind, pods, deadline]
                    properties:
                      kind: &operation {type: string, enum: [Repair, Rollout]}
                      pods:
                        description: The pods that it replaces, as they were.
                        type: array
                        items:
                          type: object
                          required: [name, uid]
                          properties:
                            name: {type: string}
                            uid: {type: string}
                            node: {type: string}
                      started: {type: string, format: date-time}
                      deadline: {type: string, format: date-time}
                  last:
                    description: How the last one ended.
                    type: object
                    properties:
                      kind: *operation
                      members: {type: array, items: {type: string}}
                      result: {type: string, enum: [Succeeded, Refused, Overtaken, Fruitless, TimedOut]}
                      message: {type: string}
                      finished: {type: string, format: date-time}
                  movableSince: {type: string, format: date-time, description: The start of a repair's observation window.}
                  refusals: {type: integer, description: Operations in a row whose evictions were refused.}
                  failedMoves: {type: integer, description: Moves in a row that did not help. Ballast stops at 2.}
              conditions:
                description: >-
                  Ready sums up Quorate, Placeable, DomainTolerant and Guarded. PrimaryPlaced, MembersPlaced and RolledOut
                  say why a primary or a member has not moved, or a pod has not been replaced.
                type: array
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [type]
                items:
                  type: object
                  required: [type, status, reason, message, lastTransitionTime]
                  properties:
                    type: {type: string}
                    status: {type: string, enum: ["True", "False", Unknown]}
                    reason: {type: string}
                    message: {type: string}
                    lastTransitionTime: {type: string, format: date-time}
                    observedGeneration: {type: integer, format: int64}
