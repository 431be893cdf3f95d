# Runs many processes over one stream. processes/multiplexer.py is the other end, and lists the frames.
use Fcntl;
my ($tag, $as_text, $input_window, $output_window, $frame_cost, $engine) = @ARGV;
my (%children, %listeners, $sweep, $mark, $widened);
my ($received, $nap) = ("", 1);
delete $ENV{PERL_BADLANG} if $ENV{PERL_BADLANG} eq "00";
binmode $_ for STDIN, STDOUT;
# Handlers, since an ignored signal would stay ignored in the children.
$SIG{$_} = sub { } for qw(PIPE CHLD);
$SIG{$_} = \&quit for qw(HUP TERM);
# Holds descriptor 3, where a child finds its set-up.
$^F = 3;
open(SETUP, "<&=3") or open(SETUP, "</dev/null");

sub put {
  my $frame = sprintf("%s%08x%08x", $_[0], $_[1], length $_[2]) . $_[2];
  while (length $frame) {
    my $size = syswrite STDOUT, $frame;
    defined $size or $!{EINTR} or $!{EAGAIN} && select(undef, undef, undef, 0.001) >= 0 or quit();
    substr $frame, 0, $size, "";
  }
}

# Ends all that was started here. A shell ends its own commands when its input does.
sub quit {
  $SIG{$_} = "IGNORE" for qw(HUP TERM);
  exit unless $mark;
  exec "sh", "-c", $sweep, "sh", $mark, map { $_->{command_id} && $_->{pid} || () } values %children;
  exit;
}

sub number_in {
  open my $file, "<", shift or return;
  <$file> =~ /^(\d+)/;
}

# bash would try to fork for 15 s before it gave up.
sub is_full {
  for my $group ("/sys/fs/cgroup", "/sys/fs/cgroup/pids") {
    my ($limit) = number_in("$group/pids.max") or next;
    my ($used) = number_in("$group/pids.current");
    return 1 if $limit - $used < 4;
  }
  0;
}

sub start {
  my ($id, $command_id, $setup, @argv) = @_;
  return put("N", $id, "Resource temporarily unavailable") if $command_id && is_full();
  my (@ours, @theirs);
  for my $n (0 .. 3) {
    pipe(my $read, my $write) or return put("N", $id, "$!");
    binmode $_ for $read, $write;
    ($ours[$n], $theirs[$n]) = $n % 3 ? ($read, $write) : ($write, $read);
    fcntl $ours[$n], F_SETFL, O_NONBLOCK;
  }
  my $pid = fork() // return put("N", $id, "$!");
  if (!$pid) {
    $SIG{$_} = "DEFAULT" for qw(HUP TERM);
    setpgrp;
    open STDIN, "<&", $theirs[0];
    open STDOUT, ">&", $theirs[1];
    open STDERR, ">&", $theirs[2];
    length $setup ? open(SETUP, "<&", $theirs[3]) : close SETUP;
    if ($command_id) {
      $ENV{HERMES_COMMAND_ID} = $command_id;
      exec { "bash" } "bash", "--norc", @argv[1, 2], "bash" if $argv[0] eq "bash";
      $argv[0] = "sh";
    }
    exec { $argv[0] } @argv;
    exit 127;
  }
  $children{$id} = {
    pid => $pid, command_id => $command_id, pipes => \@ours, room => $output_window,
    unsent => [[], [], [], [grep length, $setup]], closing => [0, 0, 0, 1], window => $input_window,
  };
}

# A connection to a port of the sandbox is a child with no process, whose input and output are one socket.
sub connect_to {
  my ($id, $port, $window) = @_;
  eval { require Socket } or return put("N", $id, "its perl has no module Socket");
  my @places = (
    [Socket::AF_INET(), Socket::pack_sockaddr_in($port, Socket::INADDR_LOOPBACK())],
    [Socket::AF_INET6(), Socket::pack_sockaddr_in6($port, Socket::IN6ADDR_LOOPBACK())],
  );
  for my $place (@places) {
    socket(my $socket, $place->[0], Socket::SOCK_STREAM(), 0) or $!{EMFILE} ? return put("N", $id, "$!") : next;
    fcntl $socket, F_SETFL, O_NONBLOCK;
    connect $socket, $place->[1] or $!{EINPROGRESS} or next;
    # Loopback answers at once, unless the server's backlog is full.
    vec(my $writable = "", fileno $socket, 1) = 1;
    select undef, $writable, undef, 0.02;
    next if unpack "i", getsockopt $socket, Socket::SOL_SOCKET(), Socket::SO_ERROR();
    return hold_socket($socket, $id, $window);
  }
  put("X", $id, "refused");
  put("E", $id, "");
}

sub hold_socket {
  my ($socket, $id, $window) = @_;
  binmode $socket;
  fcntl $socket, F_SETFL, O_NONBLOCK;
  setsockopt $socket, Socket::IPPROTO_TCP(), Socket::TCP_NODELAY(), 1;
  $children{$id} = { socket => 1, pipes => [$socket, $socket], room => $window, unsent => [[]], window => $window };
}

# It accepts only as many connections as the host has asked for.
sub listen_at {
  my ($id, $port) = @_;
  eval { require Socket } or return put("N", $id, "its perl has no module Socket");
  socket(my $socket, Socket::AF_INET(), Socket::SOCK_STREAM(), 0) or return put("N", $id, "$!");
  setsockopt $socket, Socket::SOL_SOCKET(), Socket::SO_REUSEADDR(), 1;
  bind $socket, Socket::pack_sockaddr_in($_, Socket::INADDR_LOOPBACK()) and last for $port, 0;
  listen $socket, 1024 or return put("N", $id, "$!");
  fcntl $socket, F_SETFL, O_NONBLOCK;
  $listeners{$id} = { socket => $socket, wanted => [] };
  put("2", $id, (Socket::unpack_sockaddr_in(getsockname $socket))[0]);
}

sub accept_from {
  my ($listener) = @_;
  accept my $socket, $listener->{socket} or return select undef, undef, undef, 0.01;
  my ($id, $window) = @{ shift @{ $listener->{wanted} } };
  hold_socket($socket, $id, $window);
  put("2", $id, "");
}

sub close_input {
  my ($child, $n) = @_;
  shutdown $child->{pipes}[$n], 1 if $child->{socket};
  undef $child->{pipes}[$n];
}

# After an error of a read or a write.
sub has_failed {
  my ($id, $child) = @_;
  return if $!{EAGAIN} || $!{EINTR};
  put("X", $id, "reset") if $child->{socket};
  1;
}

sub from_base64 {
  (my $text = shift) =~ tr|A-Za-z0-9+/||cd;
  $text =~ tr|A-Za-z0-9+/| -_|;
  join "", map { unpack "u", chr(32 + length($_) * 3 / 4) . $_ } $text =~ /(.{1,60})/gs;
}

sub obey {
  my ($kind, $id, $data) = @_;
  $data = from_base64($data) if $as_text;
  quit() if $kind eq "Q";
  return ($mark, $sweep) = split /\0/, $data if $kind eq "W";
  return start($id, split /\0/, $data) if $kind eq "O";
  return connect_to($id, split " ", $data) if $kind eq "T";
  return listen_at($id, split " ", $data) if $kind eq "L";
  if ($kind eq "P") {
    my ($listener, $window) = split " ", $data;
    return push @{ $listeners{$listener}{wanted} }, [$id, $window];
  }
  if ($kind eq "S") {
    my $target = $children{$data} or return put("N", $id, "");
    return start($id, "", "", "sh", "-c", $sweep, "sh", $target->{command_id}, $target->{pid} || ());
  }
  my $child = $children{$id} or return;
  return delete $children{$id} if $kind eq "K" && $child->{socket};
  push @{ $child->{unsent}[0] }, $data if $kind eq "I" && $child->{pipes}[0] && length $data;
  $child->{room} += $data if $kind eq "A";
  kill "KILL", -$child->{pid}, $child->{pid} if $kind eq "K" && $child->{pid};
  $child->{closing}[0] = 1 if $kind eq "C" || $kind eq "F";
  $child->{forgotten} = 1 if $kind eq "F";
}

# Linux's F_SETPIPE_SZ. Only bulk data gets it, since a user's pipes share a limited amount of memory.
sub widen {
  fcntl $_[0], 1031, 1 << 19 if $^O eq "linux";
}

sub feed {
  my ($id, $child, $n) = @_;
  my ($pipe, $unsent) = ($child->{pipes}[$n], $child->{unsent}[$n]);
  widen($pipe) if length($unsent->[0]) >= 262144 && !$child->{socket} && !$child->{widened}++;
  while (@$unsent) {
    my $size = syswrite $pipe, $unsent->[0], length $unsent->[0], $child->{sent}[$n];
    return has_failed($id, $child) && undef $child->{pipes}[$n] unless defined $size;
    put("A", $id, delete $child->{taken}) if !$n && ($child->{taken} += $size) >= $child->{window} / 4;
    return if ($child->{sent}[$n] += $size) < length $unsent->[0];
    $child->{sent}[$n] = 0;
    shift @$unsent;
  }
}

# True while there may be more to read. What a daemon prints after the host has left is dropped.
sub relay {
  my ($id, $child, $n) = @_;
  my $pipe = $child->{pipes}[$n] or return;
  my $size = sysread $pipe, my $data, 65536;
  if (!$size) {
    undef $child->{pipes}[$n] if defined $size || has_failed($id, $child);
    $nap = 0.0002;
    return;
  }
  return 1 if $child->{forgotten};
  $child->{room} -= $size + $frame_cost;
  put($n, $id, $data);
  1;
}

syswrite STDOUT, "\036${tag}Hmultiplexer $$ $engine\037";
while (1) {
  my ($readable, $writable) = ("", "");
  vec($readable, 0, 1) = 1;
  vec($readable, fileno $_->{socket}, 1) = @{ $_->{wanted} } ? 1 : 0 for values %listeners;
  for my $child (values %children) {
    for my $n (0 .. 3) {
      my $pipe = $child->{pipes}[$n] or next;
      if ($n % 3) { vec($readable, fileno $pipe, 1) = $child->{room} > 0 || $child->{forgotten} ? 1 : 0 }
      elsif (@{ $child->{unsent}[$n] }) { vec($writable, fileno $pipe, 1) = 1 }
      elsif ($child->{closing}[$n]) { close_input($child, $n) }
    }
  }
  # A child's end may come just before the wait, so the wait is short after its output has ended.
  ($readable, $writable) = ("", "") if select($readable, $writable, undef, %children ? $nap : undef) < 0;
  $nap *= 2 if $nap < 0.5;
  while (my ($id, $child) = each %children) {
    for my $n (0 .. 3) {
      my $pipe = $child->{pipes}[$n] or next;
      if ($n % 3) { relay($id, $child, $n) if vec $readable, fileno $pipe, 1 }
      elsif (vec $writable, fileno $pipe, 1) { feed($id, $child, $n) }
    }
    if ($child->{pid} && waitpid($child->{pid}, 1)) {
      my $status = $? & 127 ? 128 + ($? & 127) : $? >> 8;
      $child->{pid} = 0;
      # No pipe holds more than this.
      for my $n (1, 2) { relay($id, $child, $n) or last for 1 .. 17 }
      put("X", $id, $status);
    }
    next if $child->{pid} || $child->{pipes}[1] || $child->{pipes}[2];
    put("E", $id, "") unless $child->{ended}++;
    delete $children{$id} if $child->{forgotten} && !($child->{socket} && $child->{pipes}[0]);
  }
  accept_from($_) for grep { vec $readable, fileno $_->{socket}, 1 } values %listeners;
  next unless vec $readable, 0, 1;
  my $size = sysread STDIN, $received, 262144, length $received;
  widen(\*STDIN) if $size >= 32768 && !$widened++;
  quit() unless $size || !defined $size && ($!{EINTR} || $!{EAGAIN});
  while (length($received) >= 17) {
    my ($kind, $id, $length) = unpack "a a8 a8", $received;
    last if length($received) < 17 + hex $length;
    obey($kind, hex $id, substr substr($received, 0, 17 + hex $length, ""), 17);
    $nap = 0.0002 if $kind eq "F";
  }
}
