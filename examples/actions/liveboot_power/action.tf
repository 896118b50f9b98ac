# terraform apply -invoke=action.liveboot_power.reset
action "liveboot_power" "reset" {
  config {
    node  = liveboot_controller.all["cp1"]
    state = "reset"
  }
}
