# An etcd that says nothing about Ballast but the name of a class, and that would like all its members on one node.
apiVersion: ballast.dev/v1alpha1
kind: SchedulingClass
metadata: {name: three-zones}
spec:
  quorum:
    topologyKeys: [kubernetes.io/hostname, topology.kubernetes.io/zone]
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: etcd
  namespace: shop
  annotations: {ballast.dev/scheduling-class: three-zones}
spec:
  replicas: 3
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app: etcd}
  template:
    metadata:
      labels: {app: etcd}
    spec:
      affinity:
        nodeAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
          - weight: 100
            preference:
              matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [node-1]}]
      terminationGracePeriodSeconds: 5
      containers:
      - name: etcd
        image: localhost/etcd:lab
        # The lab has no cluster DNS, so each member has a Service with a known address.
        command:
        - etcd
        - --name=$(POD)
        - --data-dir=/data/etcd
        - --listen-client-urls=http://0.0.0.0:2379
        - --listen-peer-urls=http://0.0.0.0:2380
        - --advertise-client-urls=http://10.96.0.10$(INDEX):2379
        - --initial-advertise-peer-urls=http://10.96.0.10$(INDEX):2380
        - --initial-cluster=etcd-0=http://10.96.0.100:2380,etcd-1=http://10.96.0.101:2380,etcd-2=http://10.96.0.102:2380
        - --pre-vote
        env:
        - name: POD
          valueFrom: {fieldRef: {fieldPath: metadata.name}}
        - name: INDEX
          valueFrom: {fieldRef: {fieldPath: "metadata.labels['apps.kubernetes.io/pod-index']"}}
        ports:
        - {name: client, containerPort: 2379}
        - {name: peer, containerPort: 2380}
        readinessProbe:
          httpGet: {path: /health, port: client}
          periodSeconds: 1
          timeoutSeconds: 3
          failureThreshold: 5
        volumeMounts:
        - {name: data, mountPath: /data}
  volumeClaimTemplates:
  - metadata: {name: data}
    spec:
      storageClassName: local
      accessModes: [ReadWriteOnce]
      resources:
        requests: {storage: 512Mi}
