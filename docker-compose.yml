# docker compose up
#   Click around the shop, http://localhost:8080, and watch the explorer, http://localhost:6066.
# docker compose --profile monitoring up
#   Adds Prometheus, http://localhost:9090, and Grafana, http://localhost:3000.

x-wornpath: &wornpath
  build:
    context: .
    dockerfile: deploy/Dockerfile
  restart: on-failure

services:
  kafka:
    image: apache/kafka:4.4.0
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    environment:
      KAFKA_NODE_ID: "1"
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_LISTENERS: HOST://0.0.0.0:9092,INSIDE://0.0.0.0:19092,CONTROLLER://0.0.0.0:19093
      KAFKA_ADVERTISED_LISTENERS: HOST://localhost:9092,INSIDE://kafka:19092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: HOST:PLAINTEXT,INSIDE:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@kafka:19093
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: "0"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: "1"
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: "1"
    healthcheck:
      test: /opt/kafka/bin/kafka-broker-api-versions.sh --bootstrap-server kafka:19092
      interval: 10s
      retries: 12

  worker:
    <<: *wornpath
    depends_on:
      kafka: { condition: service_healthy }
    volumes: ["worker:/var/lib/wornpath"]
    environment:
      WORNPATH_BROKERS: kafka:19092
      WORNPATH_BEHIND_PROXY: "true" # only nginx's port is published
      # So that one person sees their own visit ten seconds after its last click.
      WORNPATH_VISIT_IDLE_MINUTES: "0.15"
      WORNPATH_LATENESS_SECONDS: "1"
      WORNPATH_MIN_COUNT: "1"
      WORNPATH_MAX_LENGTH: "4"

  shipper:
    <<: *wornpath
    depends_on:
      worker: { condition: service_healthy }
    volumes: ["log:/var/log/shop:ro"]
    environment:
      WORNPATH_BROKERS: kafka:19092
    entrypoint: [bash, -c]
    command:
      - exec wornpath send --clicks --site shop - < <(tail -n 0 -F /var/log/shop/access.log)
    healthcheck: { disable: true }

  nginx:
    image: nginx:1.28-alpine
    depends_on: [shipper]
    ports: ["127.0.0.1:8080:8080", "127.0.0.1:6066:8081"]
    volumes:
      - ./deploy/compose/nginx.conf:/etc/nginx/conf.d/default.conf:ro
      - ./deploy/compose/shop.html:/usr/share/shop/shop.html:ro
      - log:/var/log/shop

  prometheus:
    image: prom/prometheus:v3.5.0
    profiles: [monitoring]
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./deploy/compose/prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ./deploy/monitoring/alerts.yml:/etc/prometheus/alerts.yml:ro

  grafana:
    image: grafana/grafana:12.1.0
    profiles: [monitoring]
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./deploy/compose/grafana-source.yml:/etc/grafana/provisioning/datasources/wornpath.yml:ro
      - ./deploy/compose/grafana-folder.yml:/etc/grafana/provisioning/dashboards/wornpath.yml:ro
      - ./deploy/monitoring/dashboard.json:/etc/grafana/dashboards/wornpath.json:ro
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/wornpath.json

volumes:
  kafka:
  worker:
  log:
