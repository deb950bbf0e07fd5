image:
  # No image is published. Build the Dockerfile, and push it where your cluster can pull it.
  repository: codriver
  tag: "" # The chart's appVersion if empty.
  pullPolicy: IfNotPresent
  pullSecrets: []

# Given to every service, each as its CODRIVER_* variable. values.schema.json lists the others:
# strategy, teacher, budget, llm_url and so on.
settings:
  partitions: 6
  turn_deadline: 20

domain:
  # Any volume source that holds a domain folder, mounted at /domain. Empty is the built-in domain.
  #   volume: {configMap: {name: hotels}}
  #   volume: {persistentVolumeClaim: {claimName: domains}}
  volume: {}
  subPath: ""

secrets:
  # A Secret of your own, with the keys below. The chart then makes none.
  existing: ""
  # Tokens left empty are generated, as are the trial servers' passwords. Upgrades keep them.
  apiToken: ""
  teacherToken: ""
  kafkaPassword: ""
  redisPassword: ""
  llmKey: ""
  rasaToken: ""
  transcribeKey: ""

tls:
  secret: "" # A kubernetes.io/tls Secret. With it, HTTP and gRPC are served over TLS.

kafka:
  address: "" # HOST:PORT,... If empty, the chart starts one broker for a trial.
  user: ""
  mechanism: PLAIN
  tls: false
  caSecret: "" # A Secret with ca.crt. It implies TLS.
  trial:
    image: apache/kafka:4.3.2
    storage: 10Gi
    storageClass: ""
    resources:
      requests: {cpu: 250m, memory: 768Mi}
      limits: {memory: 1536Mi}

redis:
  address: "" # HOST:PORT, or rediss://HOST:PORT for TLS. If empty, the chart starts one for a trial.
  caSecret: ""
  trial:
    image: redis:8.2-alpine
    storage: 2Gi
    storageClass: ""
    resources:
      requests: {cpu: 100m, memory: 128Mi}
      limits: {memory: 1Gi}

# With autoscaling, `replicas` is the least and `maxReplicas` the most. Trackers, policies and
# teachers beyond settings.partitions would have nothing to read, and are refused.
services:
  gateway:
    replicas: 2
    maxReplicas: 6
    resources: &light
      requests: {cpu: 100m, memory: 128Mi}
      limits: {memory: 512Mi}
  tracker:
    replicas: 2
    maxReplicas: 6
    resources: *light
  policy:
    replicas: 2
    maxReplicas: 6
    resources:
      requests: {cpu: 100m, memory: 160Mi}
      limits: {memory: 1Gi} # The published strategies load torch.
  teacher:
    replicas: 2
    maxReplicas: 6
    resources:
      requests: {cpu: 100m, memory: 128Mi}
      limits: {memory: 1Gi} # A teacher that is a DQN loads torch.
  learner:
    replicas: 1 # A second one stands by.
    resources:
      requests: {cpu: 500m, memory: 512Mi}
      limits: {memory: 2Gi}
  simulator:
    replicas: 1
    resources: *light

autoscaling:
  enabled: false # It needs the cluster's metrics server.
  cpuPercent: 300 # Of the request. A replica can use about one core.

disruptionBudget:
  enabled: true
  maxUnavailable: 1

gatewayService:
  type: ClusterIP
  annotations: {}

networkPolicy:
  enabled: true
  # Peers that may reach the gateway, and every service's metrics. By default, the pods of this
  # namespace. An empty list admits nobody from outside the release.
  gatewayFrom: [{podSelector: {}}]
  metricsFrom: [{podSelector: {}}]
  # With your own Kafka, Redis or language model, the services may connect anywhere unless you
  # list egress rules here. Otherwise they reach only DNS and the release's pods.
  egress: []

podAnnotations: {}
nodeSelector: {}
tolerations: []
