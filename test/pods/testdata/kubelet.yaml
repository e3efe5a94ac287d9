apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
volumePluginDir: /run/volume-plugins
# Nothing calls the kubelet.
enableServer: false
healthzPort: 0
authentication: {webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
# The machine is not the kubelet's to manage, and its state must evict no pod.
cgroupsPerQOS: false
enforceNodeAllocatable: []
failSwapOn: false
makeIPTablesUtilChains: false
resolvConf: ""
evictionHard: {}
imageGCHighThresholdPercent: 100
localStorageCapacityIsolation: false
featureGates: {KubeletInUserNamespace: true}
# The test reads each log through one open file.
containerLogMaxSize: 1Gi
