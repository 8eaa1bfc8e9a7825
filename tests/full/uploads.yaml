# A pod with a volume that may grow to 3Gi, one at its limit and one that cannot be measured; and a claim that has not opted in.
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata:
  name: growing
  annotations: {resize.topolvm.io/enabled: "true"}
provisioner: kubernetes.io/no-provisioner
allowVolumeExpansion: true
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: uploads
  namespace: shop
  labels: {app: uploads}
  annotations:
    resize.topolvm.io/storage_limit: 3Gi
    resize.topolvm.io/threshold: 20%
spec:
  storageClassName: growing
  volumeName: uploads
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 64Mi}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: archive, namespace: shop}
spec:
  storageClassName: growing
  volumeName: archive
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 64Mi}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: logs
  namespace: shop
  annotations: {resize.topolvm.io/storage_limit: 64Mi}
spec:
  storageClassName: growing
  volumeName: logs
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 64Mi}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: cache}
spec:
  capacity: {storage: 64Mi}
  accessModes: [ReadWriteOnce]
  hostPath: {path: /var/lib/cache, type: DirectoryOrCreate}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: cache, namespace: shop}
spec:
  volumeName: cache
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 64Mi}
---
apiVersion: v1
kind: Pod
metadata: {name: uploads, namespace: shop}
spec:
  terminationGracePeriodSeconds: 0
  containers:
  - name: shell
    image: localhost/pause:lab
    volumeMounts:
    - {name: data, mountPath: /data}
    - {name: logs, mountPath: /logs}
    - {name: cache, mountPath: /cache}
  volumes:
  - name: data
    persistentVolumeClaim: {claimName: uploads}
  - name: logs
    persistentVolumeClaim: {claimName: logs}
  - name: cache
    persistentVolumeClaim: {claimName: cache}
