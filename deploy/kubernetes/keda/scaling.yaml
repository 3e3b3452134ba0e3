# KAFKA and MODEL are filled in from the settings. With no topic named, KEDA counts every topic of the group,
# outside ones too. While a group has no offsets it takes every topic of the cluster, so a partition with no offset
# must count as no lag. Workers commit one for each partition as soon as they can work on it.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: streambayes-classifier
spec:
  scaleTargetRef: {name: streambayes-classifier}
  minReplicaCount: 2
  maxReplicaCount: 6 # one for each partition
  triggers:
    - type: kafka
      metadata:
        bootstrapServers: KAFKA
        consumerGroup: streambayes.MODEL.classifier
        lagThreshold: "50000"
        offsetResetPolicy: latest
        scaleToZeroOnInvalidOffset: "true"
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: streambayes-learner
spec:
  scaleTargetRef: {name: streambayes-learner}
  minReplicaCount: 1
  maxReplicaCount: 3 # Redis takes one commit at a time
  triggers:
    - type: kafka
      metadata:
        bootstrapServers: KAFKA
        consumerGroup: streambayes.MODEL.learner
        lagThreshold: "100000"
        offsetResetPolicy: latest
        scaleToZeroOnInvalidOffset: "true"
