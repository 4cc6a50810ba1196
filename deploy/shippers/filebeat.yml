filebeat.inputs:
  - type: filestream
    id: access-log
    paths: [/var/log/nginx/access.log]

output.kafka:
  hosts: ["localhost:9092"]
  topic: wornpath.clicks
  version: "2.1.0" # the oldest protocol that Kafka 4 speaks
  key: "%{[host.name]}" # one key for each server keeps its clicks in order
  required_acks: -1
  codec.format:
    string: "%{[message]}"
