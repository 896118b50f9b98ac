data "liveboot_ignition" "w1" {
  cluster        = liveboot_cluster.main.spec
  role           = "worker"
  name           = "w1"
  mac            = "52:54:00:00:00:21"
  address        = "192.0.2.21"
  enable_install = false
}

# Serve data.liveboot_ignition.w1.rendered at the URL that this script names.
# Most builds of iPXE have no HTTPS, so serve verified copies of the data source's
# kernel_url and initrd_url there too.
output "w1_ipxe_script" {
  value = <<-EOT
    #!ipxe
    kernel http://boot.example.com/vmlinuz initrd=initrd ignition.config.url=http://boot.example.com/w1.ign ${data.liveboot_ignition.w1.kernel_cmdline}
    initrd --name initrd http://boot.example.com/image.cpio.gz
    boot
  EOT
}
