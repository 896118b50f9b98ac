terraform import 'liveboot_cluster.main' 192.0.2.11
