# Three members that may only use two nodes.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: queue
  annotations: {ballast.dev/scheduling-class: three-zones}
spec:
  replicas: 3
  selector:
    matchLabels: {app: queue}
  template:
    metadata:
      labels: {app: queue}
    spec:
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
            - matchExpressions: [{key: kubernetes.io/hostname, operator: NotIn, values: [node-3]}]
      terminationGracePeriodSeconds: 0
      containers:
      - {name: queue, image: "localhost/pause:lab"}
