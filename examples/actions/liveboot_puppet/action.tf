# terraform apply -invoke=action.liveboot_puppet.w1
action "liveboot_puppet" "w1" {
  config {
    node = liveboot_controller.all["cp1"]
  }
}
