apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: applicationprofiles.ballast.dev
  annotations:
    helm.sh/resource-policy: keep
spec:
  group: ballast.dev
  scope: Cluster
  names:
    kind: ApplicationProfile
    listKind: ApplicationProfileList
    plural: applicationprofiles
    singular: applicationprofile
    categories: [ballast, ballast-revision-1]
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - {name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status'}
    - {name: Port, type: integer, jsonPath: .spec.probe.port}
    - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
    - {name: Message, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].message', priority: 1}
    schema:
      openAPIV3Schema:
        description: How to recognise one kind of application, what to ask its members, and how to read their replies.
        type: object
        required: [spec]
        x-kubernetes-validations:
        - rule: >-
            !(self.metadata.name in ['generic', 'etcd', 'patroni', 'cnpg', 'mariadb', 'percona-mongodb', 'zookeeper', 'vault',
            'consul', 'nats', 'rabbitmq', 'opensearch', 'mongodb', 'valkey'])
          message: a built-in profile has this name; give yours another, and it comes first for the workloads that it recognises
        properties:
          apiVersion: {type: string}
          kind: {type: string}
          metadata: {type: object}
          spec:
            description: With no probe, the members' readiness stands for their health.
            type: object
            properties:
              recognise:
                description: A StatefulSet that meets any entry gets this profile. Without any, a workload must name it.
                type: array
                maxItems: 16
                items:
                  type: object
                  x-kubernetes-validations:
                  - rule: has(self.images) || has(self.podLabels)
                    message: needs images or podLabels, or it would take every StatefulSet
                  properties:
                    images:
                      description: One of its containers runs one of these images, named without registry, path or tag.
                      type: array
                      minItems: 1
                      maxItems: 32
                      items:
                        type: string
                        maxLength: 128
                        x-kubernetes-validations:
                        - rule: self.matches('^[a-z0-9._-]+$')
                          message: write only the image's own name, such as nats for example.com/library/nats:2.11
                    podLabels:
                      description: Its pods have all of these labels.
                      type: object
                      minProperties: 1
                      maxProperties: 16
                      additionalProperties: {type: string, maxLength: 63}
                    joinBy:
                      description: StatefulSets whose pods agree on these labels are one group. The first label must be set.
                      type: array
                      maxItems: 8
                      items:
                        type: string
                        maxLength: 317
                        pattern: &labelKey '^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'
              defaults:
                description: What the application needs. A class cannot loosen its numbers, but a group's own spec can.
                type: object
                properties:
                  minHealthy:
                    description: How many voters must stay healthy, as Majority (the default) or a number.
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - rule: "type(self) == string ? self == 'Majority' : self >= 1"
                      message: must be Majority, or a number of 1 or more without quotes
                  maxUnavailable:
                    description: The most voters that may be unavailable after a disruption.
                    type: integer
                    format: int32
                    minimum: 1
                  oneDomainAtATime:
                    description: A node label. The voters that are unavailable must all share one value of it.
                    type: string
                    maxLength: 317
                    pattern: *labelKey
              noSwitchover:
                description: Why Ballast does not move this application's primary, for the group's condition PrimaryPlaced.
                type: string
                maxLength: 256
              probe:
                description: HTTP GET requests to each member's own IP, whose replies are JSON.
                type: object
                required: [port, requests]
                properties:
                  port:
                    description: A group's spec.probe.port overrides it.
                    type: integer
                    minimum: 1
                    maximum: 65535
                  scheme:
                    description: The default is HTTP, or HTTPS when the group's Secret holds a certificate or a CA.
                    type: string
                    enum: [HTTP, HTTPS]
                  maxLag:
                    description: A member whose position is further than this behind the highest is not healthy.
                    type: integer
                    minimum: 0
                    maximum: 1000000
                  stepDown:
                    description: A POST that makes the leader hand over to a member of its own choice. It is sent before a drain or a rollout removes the leader.
                    type: object
                    required: [path]
                    properties:
                      path: {type: string, maxLength: 256, description: The path on the leader.}
                      needsLogin: {type: boolean, description: Without a Secret the group has no step-down.}
                  logins:
                    description: Where the group's Secret may hold a login, if not in username and password. The first that it has is used.
                    type: array
                    maxItems: 8
                    items:
                      type: object
                      x-kubernetes-validations:
                      - rule: has(self.passwordKey) != has(self.tokenKey)
                        message: needs either passwordKey or tokenKey
                      - rule: "!has(self.passwordKey) || has(self.username) != has(self.usernameKey)"
                        message: passwordKey needs either username or usernameKey
                      - rule: "!has(self.tokenHeader) || has(self.tokenKey)"
                        message: tokenHeader needs tokenKey
                      properties:
                        username: {type: string, minLength: 1, maxLength: 253, description: For a Secret that holds only the password.}
                        usernameKey: &secretKey {type: string, maxLength: 253, pattern: '^[-._A-Za-z0-9]+$', description: A key of the Secret.}
                        passwordKey: *secretKey
                        tokenKey: *secretKey
                        tokenHeader:
                          description: The header that takes the token as it is. Without it, the token is a bearer token.
                          type: string
                          maxLength: 64
                          x-kubernetes-validations:
                          - rule: self.matches('^(Authorization|X-[-A-Za-z0-9]+)$')
                            message: must be Authorization, or start with X-
                  requests:
                    description: Sent in this order, until one shows that the member is not healthy.
                    type: array
                    minItems: 1
                    maxItems: 6
                    items:
                      type: object
                      required: [path]
                      properties:
                        path:
                          description: The path and the query.
                          type: string
                          maxLength: 512
                          x-kubernetes-validations:
                          - rule: self.matches('^/([!-.0-~][!-~]*)?$')
                            message: must start with one /, name no host, and hold no space
                        to:
                          description: Leader sends it only to a member that an earlier request has shown to lead.
                          type: string
                          enum: [EveryMember, Leader]
                        needsLogin:
                          description: Leaves this request out for a group that has no login.
                          type: boolean
                        optional:
                          description: Does without this request if its status is 401 or 403.
                          type: boolean
                        statuses:
                          description: The status codes whose reply is read. The default is 200 alone. No redirect is followed.
                          type: array
                          minItems: 1
                          maxItems: 16
                          items: &status {type: integer, minimum: 200, maximum: 599}
                        expect:
                          description: What shows that the reply comes from this application, and that it is clustered.
                          type: array
                          maxItems: 8
                          items: &check
                            type: object
                            x-kubernetes-validations:
                            - rule: "has(self.statusIn) ? !has(self.field) && !has(self.operator) : has(self.field) && has(self.operator)"
                              message: a check has either a field and an operator, or statusIn
                            - rule: "has(self.values) == (has(self.operator) && self.operator in ['In', 'NotIn', 'AtMost', 'AtLeast'])"
                              message: In, NotIn, AtMost and AtLeast need values; the others take none
                            properties:
                              field: &pointer
                                description: A JSON Pointer, such as /status/role. The empty one is the whole reply or entry.
                                type: string
                                maxLength: 256
                                pattern: &pointerPattern '^(/([^~/]|~[01])*)*$'
                              operator:
                                description: IsSelf compares with the id of the member that replied.
                                type: string
                                enum: [In, NotIn, Exists, DoesNotExist, AtMost, AtLeast, IsSelf]
                              values:
                                description: Strings, so quote "true" and "1". AtMost and AtLeast take one whole number or duration.
                                type: array
                                minItems: 1
                                maxItems: 16
                                items: {type: string, maxLength: 128}
                              ifAbsent:
                                description: The value that an absent field stands for. Without it, a comparison with one fails.
                                type: string
                                maxLength: 128
                              statusIn:
                                description: The reply has one of these status codes.
                                type: array
                                minItems: 1
                                maxItems: 16
                                items: *status
                              message:
                                description: What it means when this check fails.
                                type: string
                                maxLength: 128
                        member:
                          description: What the reply says about the member that gave it.
                          type: object
                          properties:
                            id: *pointer
                            cluster: *pointer
                            position: *pointer
                            peers:
                              type: string
                              maxLength: 256
                              pattern: *pointerPattern
                              description: How many members it reaches. One that reaches fewer than the others does not count; of two such, one counts.
                            votes: &votes {type: array, maxItems: 8, items: *check, description: It votes unless one of these fails.}
                            leads: &leads {type: array, maxItems: 8, items: *check, description: It leads if all of these hold.}
                            healthy: &healthy {type: array, maxItems: 8, items: *check, description: It is not healthy if one of these fails.}
                            mayStop: {type: array, maxItems: 8, items: *check, description: It may not go while one of these fails.}
                        lists:
                          description: What the reply says about other members.
                          type: array
                          maxItems: 4
                          items:
                            type: object
                            properties:
                              each:
                                type: string
                                maxLength: 256
                                pattern: *pointerPattern
                                description: The objects that hold a list, where * stands for every item. The default is the whole reply.
                              when: {type: array, maxItems: 8, items: *check, description: An object's list is believed only if these hold for it.}
                              entries:
                                type: string
                                maxLength: 256
                                pattern: *pointerPattern
                                description: The list within that object, as an array or as an object keyed by id.
                              membership:
                                description: This is the list of all members, so it tells how many voters there are.
                                type: boolean
                              static:
                                description: The members read this list from their configuration, so new ones get a vote only once the old ones have restarted.
                                type: boolean
                              omitsSelf:
                                description: The member that replied is a voter, but is not in its own list.
                                type: boolean
                              id: *pointer
                              name: *pointer
                              address: *pointer
                              firstId:
                                description: The id of the pod with the ordinal 0, where the ids follow the ordinals.
                                type: integer
                                minimum: 0
                              position: *pointer
                              votes: *votes
                              leads: *leads
                              healthy: *healthy
                        shards:
                          description: Where the copies of each shard are. While that is known, it replaces mayStop and defaults.maxUnavailable.
                          type: array
                          maxItems: 2
                          items:
                            type: object
                            properties:
                              each:
                                type: string
                                maxLength: 256
                                pattern: *pointerPattern
                                description: The shards, where * stands for every item. The default is the whole reply.
                              when: {type: array, maxItems: 4, items: *check, description: A shard is read only if these hold for it.}
                              title:
                                description: What messages call a shard, before its name. The default is "shard".
                                type: string
                                maxLength: 64
                              name: *pointer
                              copies:
                                type: string
                                maxLength: 256
                                pattern: *pointerPattern
                                description: The array or object of copies within a shard. The default is the shard itself.
                              omitsSelf:
                                description: The member that replied has a copy, but is not in the list.
                                type: boolean
                              member:
                                type: string
                                maxLength: 256
                                pattern: *pointerPattern
                                description: Within a copy, the id, name or address of the member that has it. The default is the copy itself.
                              memberName:
                                type: string
                                maxLength: 256
                                pattern: *pointerPattern
                                description: Where the whole reply gives that member's name, with * in the place of its id.
                              counts: {type: array, maxItems: 4, items: *check, description: A copy counts only if these hold for it.}
                              minHealthy:
                                description: How many of a shard's copies must stay, as Majority or a number. The default is 1.
                                x-kubernetes-int-or-string: true
                                x-kubernetes-validations:
                                - rule: "type(self) == string ? self == 'Majority' : self >= 1"
                                  message: must be Majority, or a number of 1 or more without quotes
                              voters:
                                description: These are no copies, but the members that elect the leader. A majority must stay.
                                type: boolean
                              fixed:
                                description: Each member keeps one shard for good, so Ballast places and repairs by them.
                                type: boolean
          status:
            description: Whether Ballast can use this profile.
            type: object
            properties:
              conditions:
                description: Ready is False, with the cause, while the profile cannot be used.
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
