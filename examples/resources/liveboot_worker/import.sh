terraform import 'liveboot_worker.w1' 192.0.2.21
