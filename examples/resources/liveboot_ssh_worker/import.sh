terraform import liveboot_ssh_worker.rented root@203.0.113.9:22
