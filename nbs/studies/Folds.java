import java.io.BufferedReader;
import java.io.FileReader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Iterator;
import weka.classifiers.Classifier;
import weka.core.Instances;

/**
 * Runs a Weka 3.6 classifier on given folds. Arguments: an ARFF file, a file with a line of training rows and a line of
 * test rows for each fold, the classifier's class, its options. Prints a line a fold: the seconds that fitting took,
 * then the class probabilities of each test row.
 */
public class Folds {
    static Instances select(Instances data, String rows) {
        Instances subset = new Instances(data, 0);
        for (String row : rows.split(" ")) subset.add(data.instance(Integer.parseInt(row)));
        return subset;
    }

    public static void main(String[] args) throws Exception {
        Instances data = new Instances(new BufferedReader(new FileReader(args[0])));
        data.setClassIndex(data.numAttributes() - 1);
        for (Iterator<String> lines = Files.readAllLines(Path.of(args[1])).iterator(); lines.hasNext(); ) {
            Instances train = select(data, lines.next()), test = select(data, lines.next());
            Classifier model = Classifier.forName(args[2], Arrays.copyOfRange(args, 3, args.length));
            long start = System.nanoTime();
            model.buildClassifier(train);
            StringBuilder line = new StringBuilder().append((System.nanoTime() - start) / 1e9);
            for (int i = 0; i < test.numInstances(); i++) {
                for (double p : model.distributionForInstance(test.instance(i))) line.append(' ').append(p);
            }
            System.out.println(line);
        }
    }
}
