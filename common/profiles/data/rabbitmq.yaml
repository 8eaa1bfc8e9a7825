apiVersion: ballast.dev/v1alpha1
kind: ApplicationProfile
metadata:
  name: rabbitmq
spec:
  recognise:
  - images: [rabbitmq]
  - podLabels: {app.kubernetes.io/component: rabbitmq}
  # RabbitMQ says whether one node may stop, and not whether two may.
  defaults: {maxUnavailable: 1}
  noSwitchover: each of RabbitMQ's queues has a leader of its own, so there is no one primary
  probe:
    port: 15672
    # The user needs the tag "management", and "monitoring" for the second request.
    logins:
    - {username: user, passwordKey: rabbitmq-password}
    requests:
    - path: /api/health/checks/node-is-quorum-critical
      statuses: [200, 503]
      expect:
      - {field: /status, operator: Exists}
      member:
        mayStop:
        - {statusIn: [200], message: a quorum queue or the metadata store would lose its majority}
    - path: /api/nodes?columns=name,running,being_drained,partitions
      optional: true
      lists:
      - membership: true
        id: /name
        name: /name
        healthy:
        - {field: /running, operator: In, values: ["true"]}
        - {field: /being_drained, operator: In, values: ["false"], ifAbsent: "false", message: it is under maintenance}
        - {field: /partitions/0, operator: DoesNotExist, message: it is cut off from another node}
