# The whole system on one machine: `docker compose up --wait`. See docs/deploying.md.
name: codriver

x-confined: &confined
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped
  logging:
    driver: local # Which rotates its files, unlike the default.

x-checked: &checked
  interval: 10s
  timeout: 10s
  start_period: 3m

x-image: &image
  <<: *confined
  image: codriver
  pull_policy: never
  read_only: true
  tmpfs: [/tmp]

x-passwords: &passwords
  type: volume
  source: passwords
  target: /run/passwords
  read_only: true
  volume: {nocopy: true}

x-codriver: &codriver
  <<: *image
  environment:
    CODRIVER_KAFKA: kafka:9092
    CODRIVER_KAFKA_USER: codriver
    CODRIVER_REDIS: redis:6379
    CODRIVER_CONFIG: /run/passwords/codriver.yaml
    CODRIVER_DATA: /data
    CODRIVER_DOMAIN: ${CODRIVER_DOMAIN:+/domain}
    CODRIVER_HTTP: 0.0.0.0:8080
    CODRIVER_GRPC: 0.0.0.0:50051
    CODRIVER_METRICS: 0.0.0.0:9464
    CODRIVER_HEALTH: 127.0.0.1:50050
    # The rest come from your shell or from .env, if they are set there.
    CODRIVER_API_TOKEN:
    CODRIVER_ASK:
    CODRIVER_BUDGET:
    CODRIVER_FALLBACK:
    CODRIVER_IDLE_TIMEOUT:
    CODRIVER_LLM_KEY:
    CODRIVER_LLM_MODEL:
    CODRIVER_LLM_URL:
    CODRIVER_LOCK_STEP:
    CODRIVER_LOG_FORMAT:
    CODRIVER_LOG_LEVEL:
    CODRIVER_MAX_OPEN_DIALOGUES:
    CODRIVER_PARTITIONS:
    CODRIVER_PREFIX:
    CODRIVER_PRESET:
    CODRIVER_PUBLISH_INTERVAL:
    CODRIVER_RASA_TOKEN:
    CODRIVER_RASA_URL:
    CODRIVER_SEED:
    CODRIVER_TRIALS:
    CODRIVER_SHARE:
    CODRIVER_STRATEGY:
    CODRIVER_TEACHER:
    CODRIVER_TEACHER_TOKEN:
    CODRIVER_TEACHER_WAIT:
    CODRIVER_TRANSCRIBE_KEY:
    CODRIVER_TRANSCRIBE_LANGUAGE:
    CODRIVER_TRANSCRIBE_MODEL:
    CODRIVER_TRANSCRIBE_URL:
    CODRIVER_TURN_DEADLINE:
  volumes:
    - *passwords
    - tokens:/data
    - type: bind
      source: ${CODRIVER_DOMAIN:-./services/codriver/domain/built_in/restaurants}
      target: /domain
      read_only: true
      bind: {create_host_path: false}
  depends_on:
    kafka: {condition: service_healthy}
    redis: {condition: service_healthy}
  healthcheck:
    <<: *checked
    test: [CMD, codriver, health, "127.0.0.1:50050"]
  stop_grace_period: 35s # The gateway finishes its turns, which by default takes up to 21 s.

services:
  gateway:
    <<: *codriver
    command: [service, gateway]
    ports:
      - 127.0.0.1:${CODRIVER_HTTP_PORT:-8080}:8080
      - 127.0.0.1:${CODRIVER_GRPC_PORT:-50051}:50051
    # So that it is stopped first, while the others are there to finish its turns.
    depends_on:
      tracker: {condition: service_started}
      policy: {condition: service_started}
      teacher: {condition: service_started}
    healthcheck:
      <<: *checked
      test:
        - CMD
        - python
        - -c
        - import httpx; httpx.get("http://127.0.0.1:8080/readyz", trust_env=False).raise_for_status()
  tracker:
    <<: *codriver
    command: [service, tracker]
  policy:
    <<: *codriver
    command: [service, policy]
  teacher:
    <<: *codriver
    command: [service, teacher]
  learner:
    <<: *codriver
    command: [service, learner]
  simulator:
    <<: *codriver
    command: [service, simulator]

  callers:
    <<: *codriver
    profiles: [callers]
    command: [simulate, --grpc, "simulator:50051", --dialogues, "${CODRIVER_CALLS:-2000}"]
    depends_on:
      gateway: {condition: service_healthy}
      learner: {condition: service_healthy}
      simulator: {condition: service_healthy}
    healthcheck: {disable: true}
    restart: "no"

  # Any user of a Linux host can reach a container's address, so Kafka and Redis need passwords.
  # This makes them on the first start. Mounted at /data, a new volume belongs to the image's user.
  passwords:
    <<: *image
    build: .
    network_mode: none
    restart: "no"
    volumes: ["passwords:/data"]
    entrypoint:
      - sh
      - -ec
      - |
        cd /data
        test -e codriver.yaml && exit
        random() { python -c 'import secrets; print(secrets.token_hex(16))'; }
        kafka=$$(random)
        redis=$$(random)
        echo "requirepass $$redis" > redis.conf
        echo "listener.name.clients.plain.sasl.jaas.config=\
        org.apache.kafka.common.security.plain.PlainLoginModule required \
        username=\"codriver\" password=\"$$kafka\" user_codriver=\"$$kafka\";" > server.properties
        printf 'kafka_password: "%s"\nredis_password: "%s"\n' "$$kafka" "$$redis" > unfinished
        mv unfinished codriver.yaml

  kafka:
    <<: *confined
    image: apache/kafka:4.3.2
    environment:
      CLUSTER_ID: Y29kcml2ZXItY29tcG9zZQ
      KAFKA_HEAP_OPTS: -Xmx512m
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_LISTENERS: CLIENTS://0.0.0.0:9092,CONTROLLER://127.0.0.1:9093
      KAFKA_ADVERTISED_LISTENERS: CLIENTS://kafka:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: CLIENTS:SASL_PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@127.0.0.1:9093
      KAFKA_INTER_BROKER_LISTENER_NAME: CLIENTS
      KAFKA_SASL_ENABLED_MECHANISMS: PLAIN
      KAFKA_SASL_MECHANISM_INTER_BROKER_PROTOCOL: PLAIN
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_OFFSETS_TOPIC_NUM_PARTITIONS: 1
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
      KAFKA_LOG_CLEANER_DEDUPE_BUFFER_SIZE: 4194304
      # A broker that was killed cannot register again until its last session has run out.
      KAFKA_BROKER_SESSION_TIMEOUT_MS: 4000
      KAFKA_BROKER_HEARTBEAT_INTERVAL_MS: 500
    volumes:
      - kafka:/var/lib/kafka/data
      # The image adds the variables above to the server.properties that it finds here.
      - {<<: *passwords, target: /mnt/shared/config}
    depends_on: &after-passwords
      passwords: {condition: service_completed_successfully}
    healthcheck:
      <<: *checked
      test: [CMD, bash, -c, ": < /dev/tcp/127.0.0.1/9092"]
    stop_grace_period: 35s

  redis:
    <<: *confined
    image: redis:8.2-alpine
    user: redis
    read_only: true
    entrypoint: [redis-server, /run/passwords/redis.conf]
    # Under `everysec`, Redis may answer up to 2 s before it has written.
    command: >-
      --bind 0.0.0.0 --port 6379 --dir /data
      --appendonly yes --appendfsync always --save "" --maxmemory-policy noeviction
    volumes: ["redis:/data", *passwords]
    depends_on: *after-passwords
    healthcheck:
      <<: *checked
      test:
        - CMD-SHELL
        - >-
          REDISCLI_AUTH=$$(cut -d ' ' -f 2 /run/passwords/redis.conf)
          redis-cli -h 127.0.0.1 -p 6379 ping | grep -q PONG

volumes:
  kafka:
  redis:
  passwords:
  tokens:
