class demo ($a, $b, $c) {
  include vendored
  $blocked = inline_template('<%= Facter::Options[:blocked_facts].sort.join(",") %>')
  file { '/etc/demo':
    content => "${a} ${b} ${c} ${vendored::word} ${trusted['certname']} ${facts['liveboot']['pool']} ${blocked}",
  }
}
