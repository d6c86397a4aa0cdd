# A trial of several nodes: KurrentDB, two hub nodes behind HAProxy, and three sample sites.
# It has no TLS, so its ports are published on loopback only. See docs/cluster.md.
name: sitehub

x-sitehub: &sitehub
  build: .
  restart: unless-stopped

x-hub: &hub
  <<: *sitehub
  command: [hub, serve]
  depends_on:
    kurrentdb: {condition: service_healthy}
  stop_grace_period: 150s # a node lets its calls finish

x-hub-settings: &hub-settings
  HUB_DATA: /data
  HUB_KEYS: /keys
  HUB_STORE: esdb://kurrentdb:2113?tls=false
  HUB_LISTEN: 0.0.0.0:8080
  HUB_NODE_LISTEN: 0.0.0.0:7000
  HUB_BEHIND_PROXY: "true"
  HUB_PUBLIC_URL: http://127.0.0.1:8080

x-site: &site
  <<: *sitehub
  command:
    - sh
    - -ec
    - |
      [ -f /data/site.yaml ] || site join --invite "$$(cat /enrolment/invitation)" --role Operators=operator
      exec site run
  depends_on:
    enrol: {condition: service_completed_successfully}
  healthcheck: {disable: true}

x-site-settings: &site-settings
  SITE_DIR: /data
  SITE_HUB: http://proxy:8080
  SITE_INSECURE_HTTP: "true"

services:
  kurrentdb:
    image: docker.kurrent.io/kurrent-lts/kurrentdb:26.0.3
    restart: unless-stopped
    environment:
      KURRENTDB_CLUSTER_SIZE: "1"
      KURRENTDB_INSECURE: "true"
      KURRENTDB_NODE_PORT: "2113"
      KURRENTDB_ENABLE_ATOM_PUB_OVER_HTTP: "true" # for its stream browser
      KURRENTDB_TELEMETRY_OPTOUT: "true"
    ports: ["127.0.0.1:2113:2113"]
    volumes: ["events:/var/lib/kurrentdb"]
    healthcheck:
      test: [CMD, curl, -f, "http://127.0.0.1:2113/health/live"]
      interval: 5s
      start_period: 60s

  hub1:
    <<: *hub
    environment: {<<: *hub-settings, HUB_NODE_ADVERTISE: "hub1:7000"}
    volumes: ["hub1:/data", "keys:/keys"]

  hub2:
    <<: *hub
    environment: {<<: *hub-settings, HUB_NODE_ADVERTISE: "hub2:7000"}
    volumes: ["hub2:/data", "keys:/keys"]
    depends_on:
      hub1: {condition: service_healthy} # so that the admin token is hub1's

  proxy:
    image: haproxy:3.2-alpine
    restart: unless-stopped
    command: [haproxy, -db, -f, /etc/haproxy.cfg]
    configs: [{source: haproxy, target: /etc/haproxy.cfg}]
    ports: ["127.0.0.1:8080:8080"]
    depends_on:
      hub1: {condition: service_healthy}
      hub2: {condition: service_healthy}

  enrol:
    <<: *sitehub
    restart: on-failure
    command:
      - sh
      - -ec
      - |
        hub apply /etc/fleet.yaml
        [ -s /enrolment/invitation ] || hub invite --tag Shops --uses 3 > /enrolment/invitation
    environment:
      HUB_DATA: /data
      HUB_URL: http://proxy:8080
      HUB_INSECURE_HTTP: "true"
    configs: [{source: fleet, target: /etc/fleet.yaml}]
    volumes: ["hub1:/data:ro", "enrolment:/enrolment"]
    depends_on:
      proxy: {condition: service_started}
    healthcheck: {disable: true}

  east-shop:
    <<: *site
    environment: {<<: *site-settings, SITE_LABEL: east-shop}
    volumes: ["east-shop:/data", "enrolment:/enrolment:ro"]

  north-shop:
    <<: *site
    environment: {<<: *site-settings, SITE_LABEL: north-shop}
    volumes: ["north-shop:/data", "enrolment:/enrolment:ro"]

  west-shop:
    <<: *site
    environment: {<<: *site-settings, SITE_LABEL: west-shop}
    volumes: ["west-shop:/data", "enrolment:/enrolment:ro"]

configs:
  fleet:
    content: |
      tags: [Shops]
      roles:
        - {name: Operators, mcpTags: [Shops]}
      people:
        - {name: ana, role: Operators}
  haproxy:
    content: |
      defaults
        mode http
        option forwardfor
        retries 3
        option redispatch 1
        timeout connect 2s
        timeout client 90s
        timeout server 90s

      resolvers containers
        parse-resolv-conf

      listen hub
        bind 0.0.0.0:8080
        balance roundrobin
        option httpchk GET /readyz
        default-server check inter 1s fall 2 resolvers containers
        server hub1 hub1:8080
        server hub2 hub2:8080

volumes: {events: {}, keys: {}, enrolment: {}, hub1: {}, hub2: {}, east-shop: {}, north-shop: {}, west-shop: {}}
