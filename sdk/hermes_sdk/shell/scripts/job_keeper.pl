# Runs a job on a terminal or a pipe, writes its log, and answers the host on a socket beside the log.
# jobs/keeper.py is the other end, and lists the requests. job_probe.pl is sent with this.
use Fcntl;
use POSIX ();
use Socket;
my ($directory, $id, $rows, $columns, $longest_log, $tail_size, @command) = @ARGV;
my ($size, $lost, $tail, $unsent, $column, $closing, $active_at, $nap) = (0, -1, "", "", 0, 0, 0, 0.05);
my ($input, $output, $theirs, $their_output, $name, %clients);
$^F = 3;

sub now { (POSIX::times())[0] / 100 }
sub fail { print STDERR "The job did not start: cannot $_[0]: $!.\n"; exit 126 }
sub resize { ioctl $input, 0x5414, my $window = pack "S4", @_, 0, 0 }

sub is_readable {
  vec(my $set = "", fileno $_[0], 1) = 1;
  select($set, undef, undef, 0) != 0;
}

# Whether the terminal collects whole lines, echoes and makes signals; then its keys for Ctrl-C and Ctrl-D.
sub modes {
  $rows && ioctl $theirs, 0x5401, my $settings = "\0" x 64 or return;
  my ($flags, $interrupt, $end) = unpack "x12 L x a x3 a", $settings;
  ($flags & 2, $flags & 8, $flags & 1, $interrupt, $end);
}

open(my $setup, "<&", STDIN) or fail("read its command");
if ($rows) {
  sysopen $input, "/dev/ptmx", O_RDWR | O_NOCTTY or fail("open a terminal");
  my ($unlocked, $number, $settings) = (pack("i", 0), pack("i", 0), "\0" x 64);
  ioctl $input, 0x40045431, $unlocked and ioctl $input, 0x80045430, $number or fail("unlock a terminal");
  $name = "/dev/pts/" . unpack "i", $number;
  sysopen $theirs, $name, O_RDWR | O_NOCTTY or fail("open $name");
  ($output, $their_output) = ($input, $theirs);
  resize($rows, $columns);
  # IUTF8, so that Backspace erases a whole character.
  ioctl $theirs, 0x5401, $settings;
  substr $settings, 0, 4, pack "L", unpack("L", $settings) | 0x4000;
  ioctl $theirs, 0x5402, $settings;
} else {
  pipe $theirs, $input and pipe $output, $their_output or fail("make a pipe");
  $name = "pipe:[" . (stat $theirs)[1] . "]";
}
my $leader = fork() // fail("fork");
if (!$leader) {
  $SIG{$_} = "DEFAULT" for qw(HUP INT QUIT PIPE TSTP TTIN TTOU);
  POSIX::setsid();
  !$rows or ioctl $theirs, 0x540E, 0 or fail("take the terminal");
  POSIX::dup2(fileno $theirs, 0);
  POSIX::dup2(fileno $their_output, $_) for 1, 2;
  POSIX::dup2(fileno $setup, 3);
  exec { $command[0] } @command or fail("run $command[0]");
}
close $setup;
close $their_output unless $rows;
$SIG{$_} = "IGNORE" for qw(PIPE XFSZ);
$SIG{CHLD} = sub { };
# A shell runs its unfinished line when its pipe ends, even a refused one. So the pipe outlasts its readers.
$SIG{TERM} = sub {
  $SIG{$_} = "DEFAULT" for qw(CHLD TERM);
  if ($input) {
    close $theirs;
    vec(my $unread = "", fileno $input, 1) = 1;
    select($unread, undef, undef, 2) > 0 or kill "KILL", -$leader;
  }
  kill "TERM", $$;
} unless $rows;
# A socket's path is short, so it is named from inside the directory. Under its final name it always listens.
my ($log, $door);
chdir $directory and sysopen $log, "$id.out", O_RDWR and socket $door, PF_UNIX, SOCK_STREAM, 0
  and bind $door, pack_sockaddr_un("$id.new") and listen $door, 64 and rename "$id.new", "$id.socket"
  or do { kill "KILL", $leader; fail("listen in $directory") };
binmode $_ for $input, $output, $log;
fcntl $_, F_SETFL, O_NONBLOCK for $input, $output, $door;

sub stir { ($active_at, $nap) = (now(), 0.0001) }

# Once the log can take no more, only the newest output is kept. An empty file fits on a full disk.
sub record {
  my ($data) = @_;
  if ($lost < 0) {
    my $written = sysseek($log, $size, 0) && syswrite $log, $data, $longest_log - $size;
    if ($written < length $data) {
      $lost = $size + $written;
      open my $mark, ">", "$id.lost.$lost";
    }
  }
  $size += length $data;
  $tail .= $data;
  $tail = substr $tail, -$tail_size if length $tail > 2 * $tail_size;
  stir();
}

sub drain {
  for (1 .. shift) {
    my $count = $output && sysread $output, my $data, 65536;
    undef $output if defined $count && !$count;
    $count ? record($data) : return 1;
  }
  0;
}

sub recorded {
  my ($offset, $length) = @_;
  $length = $size - $offset if $length > $size - $offset;
  return "" if $length <= 0;
  my $older = $size - length($tail) - $offset;
  return substr $tail, -$older, $length if $older <= 0;
  my $data = "";
  sysseek $log, $offset, 0 and sysread $log, $data, $older < $length ? $older : $length;
  substr pack("a" . ($older < $length ? $older : $length), $data) . $tail, 0, $length;
}

# A terminal that collects lines drops what exceeds 4,095 bytes of one. So long input goes in as it is taken,
# and a long line is handed over in parts by the end-of-file key, which adds nothing to it.
sub feed {
  my $piece = substr $unsent, 0, $rows ? 1000 : 65536;
  if ($rows) {
    my ($by_lines, undef, undef, undef, $end) = modes();
    my ($start) = $piece =~ /^([^\r\n]*)/;
    my $too_long = $column + length $start > 4000;
    return if ($too_long || length $unsent > 1000) && is_readable($theirs);
    if ($too_long && $by_lines) {
      # A line editor may only be busy, and would take the key for a character.
      return unless (look_at_processes($leader, $name, $theirs))[0] || now() - $active_at > 2;
      syswrite $input, $end or return;
    }
    $column = 0 if $too_long;
  }
  my $count = syswrite $input, $piece or return;
  $piece = substr $unsent, 0, $count, "";
  $column = $piece =~ /[\r\n\x03\x04]([^\r\n\x03\x04]*)\z/ ? length $1 : $column + $count if $rows;
  stir();
}

sub take {
  my ($data) = @_;
  my (undef, undef, $signals, $interrupt) = modes();
  # Ctrl-C discards what was typed ahead, as the terminal itself does.
  $unsent = "" if $signals && $data eq $interrupt;
  return 0 if length $unsent > 1 << 20;
  $unsent .= $data;
  feed() if length $unsent;
  1;
}

# The order matters: the input is gone, then a process is seen asleep, then its output is collected.
sub sight {
  my $taken = $input && !$closing && !length $unsent && !is_readable($theirs);
  my ($way, @found) = look_at_processes($leader, $name, $theirs);
  my $drained = drain(8);
  my $quiet = now() - $active_at;
  # A program that also listens elsewhere may be at work. A prompt speaks against that.
  my $prompts = substr($tail, -200) !~ /(?:^|\n)(?:\e\[[\d;?]*[a-z]|\r)*\z/;
  my $needed = $way eq "sure" ? 0 : $way eq "also" && $prompts ? 0.05 : 1;
  ($taken && $drained && $way && $quiet >= $needed ? 1 : 0, @found);
}

sub answer {
  my ($client, $data, @sight) = @_;
  @sight = (0, "", "", "") unless @sight;
  my ($by_lines, $echoes) = modes();
  my $hides = $by_lines && !$echoes ? 1 : 0;
  $client->{unsent} .= pack "N/a*", join "\0", $size, $lost, length $unsent, $hides, @sight, $data;
  delete $client->{until};
  flush($client);
}

sub flush {
  my ($client) = @_;
  my $count = syswrite $client->{socket}, $client->{unsent};
  substr $client->{unsent}, 0, $count // ($!{EAGAIN} ? 0 : length $client->{unsent}), "";
}

sub obey {
  my ($client, $verb, $first, $second, $data) = @_;
  return answer($client, recorded($first, $second)) if $verb eq "read";
  if ($verb eq "peek") {
    my @sight = sight();
    return answer($client, recorded($first, $second), @sight);
  }
  return answer($client, $input && !$closing && take($data) ? "taken" : "") if $verb eq "write";
  if ($verb eq "look") {
    @$client{qw(until offset deadline)} = ($data, $first, now() + $second);
    return $nap = 0.0001;
  }
  $closing = 1 if $verb eq "close";
  resize($first, $second), stir() if $verb eq "resize";
  answer($client, "");
}

sub serve {
  my ($client) = @_;
  my $count = sysread $client->{socket}, $client->{received}, 1 << 20, length $client->{received};
  return delete $clients{fileno $client->{socket}} unless $count || !defined $count && $!{EAGAIN};
  my $length = length $client->{received};
  return if $length < 4 || $length < 4 + unpack "N", $client->{received};
  obey($client, split /\0/, substr(delete $client->{received}, 4), 4);
}

my ($status, $probed_at);
stir();
until (defined $status) {
  my ($readable, $writable) = ("", "");
  vec($readable, fileno $_, 1) = 1 for $door, $output || (), map { $_->{socket} } values %clients;
  vec($writable, fileno $_->{socket}, 1) = 1 for grep { length $_->{unsent} } values %clients;
  vec($writable, fileno $input, 1) = 1 if length $unsent && !$rows;
  my $watched = length $unsent || grep { defined $_->{until} } values %clients;
  # The job's end may come just before the wait, so the wait is short after any activity.
  my $ready = select $readable, $writable, undef, $watched && $nap > 0.03 ? 0.03 : $nap;
  ($readable, $writable) = ("", "") if $ready < 0;
  $nap *= 1.5 if $nap < 0.5;
  $status = $? & 127 ? 128 + ($? & 127) : $? >> 8 if waitpid $leader, 1;
  last if defined $status;
  drain(4) if $output && vec $readable, fileno $output, 1;
  if (vec $readable, fileno $door, 1 and accept my $socket, $door) {
    binmode $socket;
    fcntl $socket, F_SETFL, O_NONBLOCK;
    $clients{fileno $socket} = {socket => $socket};
  }
  for my $client (map { $_ } values %clients) {
    flush($client) if vec $writable, fileno $client->{socket}, 1;
    serve($client) if vec $readable, fileno $client->{socket}, 1;
  }
  feed() if length $unsent;
  undef $input if $closing && !length $unsent;
  my @sight;
  for my $client (grep { defined $_->{until} } values %clients) {
    my $due = now() >= $client->{deadline} || $client->{until} =~ /output/ && $size > $client->{offset};
    next unless $due || $client->{until} =~ /input/ && ($ready <= 0 || now() - $probed_at > 0.05);
    ($probed_at, @sight) = (now(), sight()) unless @sight;
    answer($client, "", @sight) if $due || $sight[0];
  }
}
$SIG{TERM} = "DEFAULT";
drain(64);
sysseek $log, $size - length $tail, 0 and syswrite $log, $tail if $lost >= 0;
close $door;
%clients = ();
# What the job left behind may still print to the pipe. A terminal hangs up.
if (!$rows && $output && $lost < 0 && !(fork() // 1)) {
  close $_ for STDOUT, STDERR, $input || ();
  fcntl $output, F_SETFL, 0;
  while (sysread $output, my $data, 65536) { record($data) }
}
exit $status;
