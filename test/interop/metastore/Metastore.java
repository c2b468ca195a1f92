import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Collectors;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hive.metastore.api.*;
import org.apache.hadoop.hive.metastore.conf.MetastoreConf;
import org.apache.hadoop.hive.metastore.conf.MetastoreConf.ConfVars;
import org.apache.hadoop.hive.metastore.txn.TxnCommonUtils;
import org.apache.hadoop.hive.metastore.txn.TxnStore;
import org.apache.hadoop.hive.metastore.txn.TxnUtils;

/**
 * Hive's TxnHandler, on the database that the arguments name: a JDBC URL and a user. Each line of
 * input is a call, an id and further arguments, separated by tabs; an empty one is null. The answer
 * is a line with "ok" and the result, or with the exception's class and message.
 */
public final class Metastore {
  private static final int FIELDS_OF_COMPONENT = 5;

  private final TxnStore hive;

  private Metastore(String url, String user) {
    Configuration conf = MetastoreConf.newMetastoreConf();
    MetastoreConf.setVar(conf, ConfVars.CONNECT_URL_KEY, url);
    MetastoreConf.setVar(conf, ConfVars.CONNECTION_DRIVER, "org.postgresql.Driver");
    MetastoreConf.setVar(conf, ConfVars.CONNECTION_USER_NAME, user);
    hive = TxnUtils.getTxnStore(conf);
  }

  private static LockComponent component(String[] fields) {
    LockLevel level =
        fields[2] == null ? LockLevel.DB : fields[3] == null ? LockLevel.TABLE : LockLevel.PARTITION;
    LockComponent component = new LockComponent(LockType.valueOf(fields[0]), level, fields[1]);
    component.setTablename(fields[2]);
    component.setPartitionname(fields[3]);
    component.setOperationType(DataOperationType.valueOf(fields[4]));
    component.setIsTransactional(true);
    return component;
  }

  private String lock(long txn, String[] fields) throws Exception {
    List<LockComponent> components = new ArrayList<>();
    for (int i = 0; i < fields.length; i += FIELDS_OF_COMPONENT) {
      components.add(component(Arrays.copyOfRange(fields, i, i + FIELDS_OF_COMPONENT)));
    }
    LockRequest request = new LockRequest(components, "test", "localhost");
    request.setTxnid(txn);
    LockResponse response = hive.lock(request);
    return response.getLockid() + " " + response.getState();
  }

  private String showLocks() throws Exception {
    return hive.showLocks(new ShowLocksRequest()).getLocks().stream()
        .map(lock -> lock.getLockid() + "=" + lock.getState())
        .collect(Collectors.joining(" "));
  }

  private void heartbeat(long txn, long lock) throws Exception {
    HeartbeatRequest request = new HeartbeatRequest();
    request.setTxnid(txn);
    request.setLockid(lock);
    hive.heartbeat(request);
  }

  private void commit(long txn) throws Exception {
    CommitTxnRequest request = new CommitTxnRequest(txn);
    // As with hive.txn.xlock.write=false. Otherwise Hive does not look for write conflicts.
    request.setExclWriteEnabled(false);
    hive.commitTxn(request);
  }

  private long allocateWriteId(long txn, String db, String table) throws Exception {
    AllocateTableWriteIdsRequest request = new AllocateTableWriteIdsRequest(db, table);
    request.setTxnIds(List.of(txn));
    return hive.allocateTableWriteIds(request).getTxnToWriteIds().get(0).getWriteId();
  }

  private void addDynamicPartitions(long txn, String[] fields) throws Exception {
    List<String> partitions = Arrays.asList(fields).subList(3, fields.length);
    AddDynamicPartitions request = new AddDynamicPartitions(txn, 0, fields[0], fields[1], partitions);
    request.setOperationType(DataOperationType.valueOf(fields[2]));
    hive.addDynamicPartitions(request);
  }

  private String validWriteIds(String table, String snapshot) throws Exception {
    GetValidWriteIdsRequest request = new GetValidWriteIdsRequest(List.of(table));
    request.setValidTxnList(snapshot);
    TableValidWriteIds ids = hive.getValidWriteIds(request).getTblValidWriteIds().get(0);
    return TxnCommonUtils.createValidReaderWriteIdList(ids).writeToString();
  }

  private Object call(String name, long id, String[] rest) throws Exception {
    switch (name) {
      case "open_txn":
        return hive.openTxns(new OpenTxnRequest(1, "test", "localhost")).getTxn_ids().get(0);
      case "snapshot":
        return TxnCommonUtils.createValidReadTxnList(hive.getOpenTxns(), id).writeToString();
      case "lock":
        return lock(id, rest);
      case "check_lock":
        return hive.checkLock(new CheckLockRequest(id)).getState();
      case "show_locks":
        return showLocks();
      case "allocate_write_id":
        return allocateWriteId(id, rest[0], rest[1]);
      case "valid_write_ids":
        return validWriteIds(rest[0], rest[1]);
      case "unlock":
        hive.unlock(new UnlockRequest(id));
        return "";
      case "heartbeat":
        heartbeat(id, Long.parseLong(rest[0]));
        return "";
      case "commit_txn":
        commit(id);
        return "";
      case "abort_txn":
        hive.abortTxn(new AbortTxnRequest(id));
        return "";
      case "add_dynamic_partitions":
        addDynamicPartitions(id, rest);
        return "";
      default:
        throw new IllegalArgumentException(name);
    }
  }

  private String answer(String line) {
    String[] fields =
        Arrays.stream(line.split("\t", -1)).map(f -> f.isEmpty() ? null : f).toArray(String[]::new);
    try {
      String[] rest = Arrays.copyOfRange(fields, 2, fields.length);
      return "ok\t" + call(fields[0], Long.parseLong(fields[1]), rest);
    } catch (Exception refusal) {
      String message = String.valueOf(refusal.getMessage()).replaceAll("\\s", " ");
      return refusal.getClass().getSimpleName() + "\t" + message;
    }
  }

  public static void main(String[] arguments) throws Exception {
    Metastore metastore = new Metastore(arguments[0], arguments[1]);
    new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8))
        .lines()
        .map(metastore::answer)
        .forEach(System.out::println);
  }
}
