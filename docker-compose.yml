# The whole product on one machine: docker compose --profile traffic up --scale classifier=3
# See docs/deploy.md.
name: streambayes

x-worker: &worker
  build:
    context: .
    dockerfile: deploy/image/Dockerfile
  environment:
    STREAMBAYES_KAFKA: kafka:19092
    STREAMBAYES_REDIS: redis://redis:6379
    STREAMBAYES_MODEL: ${STREAMBAYES_MODEL:-default}
    STREAMBAYES_ALGORITHM: ${STREAMBAYES_ALGORITHM:-}
  depends_on:
    kafka: {condition: service_healthy}
    redis: {condition: service_healthy}
  # Not /readyz: a new model's classifiers are healthy while they wait for samples.
  healthcheck:
    test: [CMD, python, -c, "import urllib.request as web; web.urlopen('http://127.0.0.1:9464/healthz')"]
    interval: 10s
    start_period: 60s
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  stop_grace_period: 30s
  restart: unless-stopped

services:
  learner:
    <<: *worker
    command: [run, --role, learner]

  classifier:
    <<: *worker
    command: [run, --role, classifier]

  traffic:
    <<: *worker
    profiles: [traffic]
    entrypoint: [traffic.py]
    healthcheck: {disable: true}

  kafka:
    image: apache/kafka:4.4.0
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: HOST://:9092,INTERNAL://:19092,CONTROLLER://localhost:19093
      KAFKA_ADVERTISED_LISTENERS: HOST://127.0.0.1:${KAFKA_PORT:-9092},INTERNAL://kafka:19092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: HOST:PLAINTEXT,INTERNAL:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INTERNAL
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:19093
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      # A samples topic that a producer made would have one partition, and forget after a week.
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
    ports: ["127.0.0.1:${KAFKA_PORT:-9092}:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "kafka:19092", --list]
      interval: 20s
      timeout: 20s
      start_period: 90s
    stop_grace_period: 30s
    restart: unless-stopped

  redis:
    image: redis:8.10.1
    command: [redis-server, --appendonly, "yes", --maxmemory, "${REDIS_MEMORY:-2gb}", --maxmemory-policy, noeviction]
    ports: ["127.0.0.1:${REDIS_PORT:-6379}:6379"]
    volumes: ["redis:/data"]
    healthcheck:
      test: [CMD, redis-cli, -e, ping]
      interval: 5s
      start_period: 120s
    restart: unless-stopped

  prometheus:
    image: prom/prometheus:v3.17.0
    ports: ["127.0.0.1:${PROMETHEUS_PORT:-9090}:9090"]
    volumes:
      - ./deploy/prometheus:/etc/prometheus:ro
      - prometheus:/prometheus
    healthcheck:
      test: [CMD, promtool, check, ready]
      interval: 10s
      start_period: 60s
    restart: unless-stopped

  grafana:
    image: grafana/grafana:13.4.1
    # There is no account, and so no password. Whoever reaches the port may look, and change nothing.
    environment:
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_ANONYMOUS_ORG_ROLE: Viewer
      GF_AUTH_BASIC_ENABLED: "false"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/streambayes.json
    ports: ["127.0.0.1:${GRAFANA_PORT:-3000}:3000"]
    volumes:
      - ./deploy/grafana/datasource.yml:/etc/grafana/provisioning/datasources/streambayes.yml:ro
      - ./deploy/grafana/provider.yml:/etc/grafana/provisioning/dashboards/streambayes.yml:ro
      - ./deploy/grafana/streambayes.json:/etc/grafana/dashboards/streambayes.json:ro
      - grafana:/var/lib/grafana
    depends_on:
      prometheus: {condition: service_healthy}
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:3000/api/health"]
      interval: 10s
      start_period: 60s
    restart: unless-stopped

volumes:
  kafka:
  redis:
  prometheus:
  grafana:
