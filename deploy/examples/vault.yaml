# Vault with integrated storage, from the Helm release "vault".
apiVersion: ballast.dev/v1alpha1
kind: ReplicaGroup
metadata:
  name: vault
spec:
  profile: vault
  selector:
    matchLabels:
      app.kubernetes.io/name: vault
      app.kubernetes.io/instance: vault
      component: server
  # Vault sets this label when it has service_registration "kubernetes".
  primarySelector:
    matchLabels:
      vault-active: "true"
  minHealthy: Majority
