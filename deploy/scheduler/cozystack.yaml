# An entry for the `extenders` value of the cozystack-scheduler chart; keep the entries already there.
# `connect cozystack` fills in the capitals.
# That chart mounts no Secret, so the key ends up in its ConfigMap.
extenders:
- urlPrefix: https://@SERVER_NAME@
  filterVerb: filter
  prioritizeVerb: prioritize
  preemptVerb: preempt
  weight: 121
  nodeCacheCapable: true
  # The default scheduler places Ballast's own pods, so this one can afford to wait for them.
  ignorable: false
  enableHTTPS: true
  tlsConfig:
    serverName: "@SERVER_NAME@"
    caData: "@CA@"
    certData: "@CERTIFICATE@"
    keyData: "@KEY@"
