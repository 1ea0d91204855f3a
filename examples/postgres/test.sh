#!/bin/bash
# Usage: with-server INITDB test.sh PROGRAM
set -euxo pipefail
queries=$1

[[ $("$queries" <<<"create table done (n int); select 'a', 1 union select 'b', 2 order by 2") == $'1\ta\t1\n1\tb\t2' ]]

# The first query lasts until all the others have run, so it would never end if it delayed them.
slow="do 'begin while (select count(*) from done) < 200 loop perform pg_sleep(0.01); end loop; end'"
rows=$({ echo "$slow; select pg_backend_pid()" && seq -f 'insert into done values (%.0f) returning pg_backend_pid()' 200; } | "$queries")
(($(wc -l <<<"$rows") == 201))
(($(cut -f2 <<<"$rows" | sort -u | wc -l) == 4))

# More than the socket holds, in both directions.
(($({ printf "select '" && head -c 20000000 /dev/zero | tr '\0' x && echo "'"; } | "$queries" | wc -c) == 20000003))

# A failure names its line and spoils no other query.
status=0
said=$(printf '%s\n' 'select nonsense' 'select pg_terminate_backend(pg_backend_pid())' 'select 42' | "$queries" 2>&1) || status=$?
[[ $status == 1 && $said == *'line 1: ERROR:'*nonsense* && $said == *'line 2: '* && $said == *$'3\t42'* ]]
[[ $("$queries" password=wrong <<<'select 1' 2>&1) == *'password authentication failed'* ]]
