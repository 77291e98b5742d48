# For trying out: one broker, which has no second copy of anything, and two instances.
name: ledger

x-instance: &instance
  build: { context: ../.., dockerfile: examples/deploy/Dockerfile }
  restart: unless-stopped
  # Above the app's own stop timeout of 20 s. Docker's default is 10 s.
  stop_grace_period: 30s
  depends_on:
    topics: { condition: service_completed_successfully }
  healthcheck:
    test: [CMD, node, --eval, "fetch('http://127.0.0.1:9464/readyz').then(({ ok }) => process.exit(ok ? 0 : 1))"]
    interval: 10s
    start_period: 1m

services:
  kafka:
    image: apache/kafka:4.4.0
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      # With their defaults, these wait for three brokers, and no transaction can begin.
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
    volumes: [kafka:/var/lib/kafka/data]

  topics:
    image: apache/kafka:4.4.0
    depends_on: [kafka]
    # The tool waits up to a minute for the broker.
    command:
      - sh
      - -ec
      - |
        for topic in ledger-payments ledger-balances; do
          /opt/kafka/bin/kafka-topics.sh --bootstrap-server kafka:9092 --create --if-not-exists --partitions 6 --topic $$topic
        done

  ledger-0:
    <<: *instance
    environment: { RXACTLY_BROKERS: 'kafka:9092', RXACTLY_INSTANCE: ledger-0 }
    volumes: [ledger-0:/var/lib/rxactly]
    ports: ['127.0.0.1:9464:9464']

  ledger-1:
    <<: *instance
    environment: { RXACTLY_BROKERS: 'kafka:9092', RXACTLY_INSTANCE: ledger-1 }
    volumes: [ledger-1:/var/lib/rxactly]

volumes: { kafka: {}, ledger-0: {}, ledger-1: {} }
