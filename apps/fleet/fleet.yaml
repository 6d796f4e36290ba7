apiVersion: agones.dev/v1
kind: Fleet
metadata:
  name: precast
spec:
  replicas: 2
  template:
    spec:
      ports:
        - name: game
          containerPort: 4433
          protocol: UDP
      health:
        initialDelaySeconds: 5
        periodSeconds: 5
        failureThreshold: 3
      # The SDK can change only a counter that is declared here.
      counters:
        players:
          count: 0
          capacity: 16
      template:
        metadata:
          annotations:
            prometheus.io/scrape: "true"
            prometheus.io/port: "9100"
        spec:
          # It must be longer than the drain, which is 25 s.
          terminationGracePeriodSeconds: 30
          containers:
            - name: server
              image: precast-fleet # Put your registry in front.
              resources:
                requests:
                  cpu: 500m
                  memory: 128Mi
