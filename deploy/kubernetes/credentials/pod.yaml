apiVersion: apps/v1
kind: Deployment
metadata:
  name: every-worker
spec:
  template:
    spec:
      containers:
        - name: worker
          env:
            - name: STREAMBAYES_KAFKA_PROPERTY
              value: |
                security.protocol=SASL_SSL
                sasl.mechanism=SCRAM-SHA-512
                ssl.ca.location=/etc/streambayes/kafka-ca.pem
            - name: STREAMBAYES_KAFKA_PROPERTY_FILE
              value: |
                sasl.username=/etc/streambayes/kafka-username
                sasl.password=/etc/streambayes/kafka-password
            - name: STREAMBAYES_REDIS_PASSWORD_FILE
              value: /etc/streambayes/redis-password
          volumeMounts:
            - {name: credentials, mountPath: /etc/streambayes, readOnly: true}
      volumes:
        - name: credentials
          secret: {secretName: streambayes-credentials}
