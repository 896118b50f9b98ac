#!/usr/bin/env bash
# On a controller: etcd crashes and finds no data. Only its next starts leave a log.
pid=$(pgrep --full '^etcd ')
kill -STOP "$pid"
rm -r /var/lib/etcd/member /var/log/pods/kube-system_etcd-*/etcd/*.log
kill -KILL "$pid"
