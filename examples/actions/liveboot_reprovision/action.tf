# terraform apply -invoke=action.liveboot_reprovision.cp1
action "liveboot_reprovision" "cp1" {
  config {
    node = liveboot_controller.all["cp1"]
  }
}
