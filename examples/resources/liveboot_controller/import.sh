terraform import 'liveboot_controller.all["cp1"]' 192.0.2.11
